"""Times fitline beside its peers in one run, and checks that their answers agree."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

SCRATCH = Path(tempfile.gettempdir()) / "fitline-bench"
FITLINE = [sys.executable, "-m", "fitline"]


@dataclass(frozen=True)
class Timed:
    """What a contender returns if it measured itself, as one in another process does."""

    answer: object
    seconds: float
    megabytes: float | None = None
    is_best: bool = False
    """Whether it already is the fastest of several runs."""


@dataclass(frozen=True)
class Case:
    """Each contender takes no arguments and returns numbers to compare (None for no answer)."""

    name: str
    ours: Callable
    peers: dict[str, Callable] = field(default_factory=dict)
    goal: str = ""
    tolerance: float = 1e-6
    """Of the largest of our numbers."""
    limit: Callable | None = None
    """The least that the job needs: reading the data, or the bare arithmetic."""


def best(contender, budget=1.0):
    """The fastest of 3 to 300 runs; of one, where a run takes over two seconds."""
    runs, started = [], time.perf_counter()
    time.sleep(0.15)  # Lets the last contender's spinning threads go to sleep.
    while len(runs) < 300:
        before = time.perf_counter()
        answer = contender()
        after = time.perf_counter()
        runs.append(answer if isinstance(answer, Timed) else Timed(answer, after - before))
        if (
            runs[-1].is_best
            or runs[-1].seconds > 2
            or (len(runs) >= 3 and after - started > budget)
        ):
            break
    return min(runs, key=lambda run: run.seconds)


def process(command, parse=lambda output: None):
    """Run a whole process, with its peak memory. `parse` turns its output into numbers."""
    # A small parent, because a child's peak starts from its parent's size.
    watcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True); seconds = time.perf_counter() - start;"
        "print(seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"
    )
    words = [sys.executable, "-S", "-c", watcher, *map(str, command)]
    done = subprocess.run(words, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, kilobytes = map(float, done.stderr.split()[-2:])
    return Timed(parse(done.stdout), seconds, kilobytes / 1024)


def scratch_file(name, write):
    """A data file, made by `write(path)` the first time that it is asked for."""
    path = SCRATCH / name
    if not path.exists():
        SCRATCH.mkdir(exist_ok=True)
        partial = path.with_name(f"partial-{name}")
        write(partial)
        partial.rename(path)
    return path


def linear_data(rows, features, seed=0):
    random = np.random.default_rng(seed)
    X = random.standard_normal((rows, features)) + random.uniform(-5, 5, features)
    return X, 2 + X @ random.standard_normal(features) + random.standard_normal(rows)


def shape(rows, features):
    if rows >= 10**6:
        return f"{rows / 10**6:g}M x {features:,}"
    return f"{rows / 1000:g}k x {features:,}" if rows >= 10**4 else f"{rows:,} x {features:,}"


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


HEADER = "| case | fitline | fastest peer | ratio | goal | limit |\n" + "| --- " * 6 + "|"


def run(case):
    """A row of the table. Raises if the fastest peer's answer is not ours."""
    case.ours()  # The first run may compile, and is timed as a case of its own.
    ours = best(case.ours)
    peers = {name: best(peer, budget=0.5) for name, peer in case.peers.items()}
    memory = f", {ours.megabytes:,.0f} MB" if ours.megabytes else ""
    cells = [case.name, duration(ours.seconds) + memory, "", "", case.goal, ""]
    if peers:
        name = min(peers, key=lambda name: peers[name].seconds)
        if ours.answer is not None and peers[name].answer is not None:
            mine, theirs = (np.ravel(np.asarray(r.answer, float)) for r in (ours, peers[name]))
            allowed = case.tolerance * np.nanmax(np.abs(mine))
            np.testing.assert_allclose(theirs, mine, 0, allowed, err_msg=f"{case.name}: {name}")
        cells[2] = f"{name} {duration(peers[name].seconds)}"
        cells[3] = f"{peers[name].seconds / ours.seconds:.2f}"
    if case.limit:
        cells[5] = duration(best(case.limit, budget=0.3).seconds)
    return "| " + " | ".join(cells) + " |"
