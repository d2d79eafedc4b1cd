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
LARGE_CELLS = 10**6


@dataclass(frozen=True)
class Timed:
    """What a contender returns if it measured itself, as one in another process does."""

    answer: object
    seconds: float
    megabytes: float | None = None
    is_best: bool = False
    """Whether it already is the fastest of several runs."""

    def __str__(self):
        return duration(self.seconds) + (f", {self.megabytes:,.0f} MB" if self.megabytes else "")


@dataclass(frozen=True)
class Case:
    """Each contender takes no arguments and returns numbers to compare, or None.

    It may return a function that gives the numbers instead, if picking them out should not count.
    """

    name: str
    cells: int | None
    """Rows times columns, which decides the target. None for a case that has none."""
    ours: Callable
    peers: dict[str, Callable] = field(default_factory=dict)
    tolerance: float = 1e-6
    """Of the largest of our numbers."""
    limit: Callable | None = None
    """The least that the job needs: reading the data, or the bare arithmetic."""

    def run(self):
        """A row of the table. Raises if the fastest peer's answer is not ours."""
        self.ours()  # The first run may compile, and is timed as a case of its own.
        ours, row = best(self.ours), {"case": self.name}
        row["fitline"] = str(ours)
        peers = {name: best(peer, budget=0.5) for name, peer in self.peers.items()}
        peer = limit = None
        if peers:
            name, peer = min(peers.items(), key=lambda pair: pair[1].seconds)
            self._compare(ours.answer, peer.answer, name)
            row["fastest peer"] = f"{name} {duration(peer.seconds)}"
            row["ratio"] = f"{peer.seconds / ours.seconds:.2f}"
        if self.limit:
            limit = best(self.limit, budget=0.5)
            row["limit"] = duration(limit.seconds)
        if self.cells is not None:
            row["target"] = self._verdict(ours.seconds, peer.seconds, limit and limit.seconds)
        return row

    def _compare(self, ours, theirs, name):
        if ours is not None and theirs is not None:
            ours, theirs = (
                np.ravel(a() if callable(a) else a).astype(float) for a in (ours, theirs)
            )
            allowed = self.tolerance * np.nanmax(np.abs(ours))
            np.testing.assert_allclose(theirs, ours, 0, allowed, err_msg=f"{self.name}: {name}")

    def _verdict(self, ours, peer, limit):
        if self.cells < LARGE_CELLS:
            return "small: met" if ours <= peer + 1e-3 else "small: **short**"
        return "large: met" if ours <= max(peer / 2, 1.5 * (limit or 0)) else "large: **short**"


@dataclass(frozen=True)
class Tenfold:
    """`job(rows)` gives a contender, which is run on some rows and on ten times as many."""

    name: str
    rows: int
    job: Callable

    def run(self):
        found = []
        for rows in (self.rows, 10 * self.rows):
            contender = self.job(rows)
            first = contender()
            if isinstance(first, Timed):
                # A process's memory wavers, so both peaks are taken over as many rows in all.
                runs = [first, *(contender() for _ in range(10 * self.rows // rows - 1))]
                seconds, peak = min(r.seconds for r in runs), max(r.megabytes for r in runs)
                found.append(Timed(None, seconds, peak))
            else:
                found.append(best(contender, budget=2.0))
        few, many = found
        row = {"case": self.name, "rows": f"{self.rows:,}", "fitline": str(few)}
        row |= {"ten times the rows": str(many), "time": f"{many.seconds / few.seconds:.1f}x"}
        return row | ({"memory": f"{many.megabytes / few.megabytes:.2f}x"} if few.megabytes else {})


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


def script(code, *arguments):
    """Run Python code as a whole process. It may print one number."""
    return process(
        [sys.executable, "-c", code, *arguments], lambda out: float(out) if out else None
    )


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
