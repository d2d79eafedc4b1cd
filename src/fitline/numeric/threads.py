"""One thread per core, with BLAS held to a single thread while they run."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

Item = TypeVar("Item")
Result = TypeVar("Result")


def count() -> int:
    """FITLINE_THREADS, or else the cores that this process may use."""
    if (chosen := os.environ.get("FITLINE_THREADS", "")).isdecimal():
        return max(1, int(chosen))
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def ordered_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, on threads, reading only a few items ahead so that memory stays bounded."""
    items = iter(items)
    first = deque(islice(items, 2))
    if len(first) < 2:
        return map(function, first)
    items = chain((first.popleft() for _ in range(2)), items)
    return map(function, items) if (workers := count()) == 1 else _pooled(function, items, workers)


def _pooled(
    function: Callable[[Item], Result], items: Iterator[Item], workers: int
) -> Iterator[Result]:
    pending: deque[Future[Result]] = deque()
    with _blas.single_threaded():
        try:
            for item in items:
                pending.append(_pool(workers).submit(function, item))
                while pending and (len(pending) > workers or pending[0].done()):
                    yield _awaited(pending.popleft())
            while pending:
                yield _awaited(pending.popleft())
        finally:
            for future in pending:
                future.cancel()


def _awaited(future: "Future[Result]") -> Result:
    """Once Polars is loaded, Ctrl-C does not break a wait, so the wait is cut into short ones."""
    while not future.done():
        with suppress(TimeoutError):
            future.exception(timeout=0.1)
    return future.result()


def quiet_blas(rows: int, columns: int) -> AbstractContextManager[None]:
    """Hold BLAS to one thread between the passes of a long, narrow job.

    Its own threads would gain nothing on the small matrices, and would then spin for a tenth of a
    second on the cores that the next pass needs.
    """
    return _blas.single_threaded() if rows * columns >= 2**18 and columns < 600 else nullcontext()


@cache
def _pool(workers: int) -> "ThreadPoolExecutor":
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(workers, thread_name_prefix="fitline")


@cache
def _blas_libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _BlasLimit:
    """The setting is process-wide, so the first caller sets it and the last one restores it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.callers = 0
        self.limit: Any = None

    @contextmanager
    def single_threaded(self) -> Iterator[None]:
        with self.lock:
            if self.callers == 0:
                self.limit = _blas_libraries().limit(limits=1)
            self.callers += 1
        try:
            yield
        finally:
            with self.lock:
                self.callers -= 1
                if self.callers == 0:
                    self.limit.restore_original_limits()


def _forget_parent_threads() -> None:
    global _blas
    if _blas.callers:
        _blas.limit.restore_original_limits()
    _blas = _BlasLimit()
    _pool.cache_clear()


_blas = _BlasLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parent_threads)
