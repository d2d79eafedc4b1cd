"""A function run on each part of the data by Dask, with the results merged in a tree.

Tasks change nothing, so Dask may repeat those of a lost worker, and no row counts twice.
"""

import pickle
import traceback
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeVar

from fitline.errors import FitlineError, require

Result = TypeVar("Result")

_FAN_IN = 8
_PATIENCE = 10  # Seconds to wait for a scheduler.


class Workers:
    def __init__(self, client: Any) -> None:
        """`client` is a Dask client, a scheduler's address, or None for Dask's default."""
        self._dask = require("dask", "dask")
        if isinstance(client, str):
            client = _connect(client)
            weakref.finalize(self, _disconnect, client)
        elif client is not None and not hasattr(client, "scheduler_info"):
            raise FitlineError(
                f"`client` is a Dask Client or a scheduler's address, not {client!r}."
            )
        self._client = client

    def reduce(
        self,
        function: Callable[..., Result],
        merge: Callable[[Result, Result], Result],
        parts: Sequence[tuple[Any, ...]],
    ) -> Result:
        """`function(*part)` for each part, merged in order. A part may hold delayed values."""
        outcome = self.plan(function, merge, parts)
        try:
            (outcome,) = self._dask.compute(outcome, scheduler=self._client)
        except Exception as error:  # Ours come back as values, so this is Dask's own.
            reason = str(error).strip().partition("\n")[0][:400]
            raise FitlineError(
                f"Dask could not finish: {type(error).__name__}: {reason} "
                "Check the data, the workers' logs, and that each worker has fitline."
            ) from error
        return unwrapped(outcome)

    def plan(
        self,
        function: Callable[..., Result],
        merge: Callable[[Result, Result], Result],
        parts: Sequence[tuple[Any, ...]],
    ) -> Any:
        """The same as a delayed value, for `unwrapped` to open."""
        import cloudpickle

        delayed = self._dask.delayed
        # One key holds the functions, so a worker gets them once, however many parts it has.
        job = delayed(cloudpickle.dumps((function, merge)), pure=False)
        run, join = delayed(_run, pure=False), delayed(_merge, pure=False)
        level = [run(job, *part) for part in parts]
        while len(level) > 1:
            level = [join(job, *level[at : at + _FAN_IN]) for at in range(0, len(level), _FAN_IN)]
        return level[0]


@dataclass(frozen=True)
class _Failure:
    """An error as a result, so that the one reported is the first in the input, not in time."""

    error: Exception


def _attempt(job: Callable[[], Result]) -> Result | _Failure:
    try:
        return job()
    except Exception as error:
        if not isinstance(error, FitlineError):
            error.add_note(f"On a worker:\n{traceback.format_exc()}")
        return _Failure(error)


def _run(job: bytes, *part: Any) -> Any:
    function, _ = pickle.loads(job)
    return _attempt(lambda: function(*part))


def _merge(job: bytes, *results: Any) -> Any:
    _, merge = pickle.loads(job)
    return _attempt(lambda: reduce(merge, map(unwrapped, results)))


def unwrapped(outcome: Any) -> Any:
    if isinstance(outcome, _Failure):
        raise outcome.error
    return outcome


def _connect(address: str) -> Any:
    distributed = require("distributed", "dask")
    from dask import config
    from dask.utils import parse_timedelta

    patience = min(parse_timedelta(config.get("distributed.comm.timeouts.connect")), _PATIENCE)
    if not address.strip():  # Dask would start a cluster of its own.
        raise FitlineError("The scheduler's address is empty. Write it as in tcp://host:8786.")
    try:
        return distributed.Client(address, timeout=patience, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise FitlineError(
            f"Cannot reach a Dask scheduler at {address}. Check that it is running, "
            "and that its address is written as in tcp://host:8786."
        ) from error


def _disconnect(client: Any) -> None:
    with suppress(OSError, RuntimeError):  # The scheduler, or the interpreter, may be gone.
        client.close()


def stays_on_cluster() -> FitlineError:
    return FitlineError(
        "This needs the rows one after another, but on a cluster they stay with the workers. "
        "Give the files without a client, and they are streamed on this machine."
    )
