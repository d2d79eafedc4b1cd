"""Files that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fitline.errors import FitlineError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place if the block succeeds."""
    given = Path(path).expanduser()
    target = given.resolve()
    scratch = target.with_name(f".{os.urandom(6).hex()}{target.suffix}")
    try:
        if given.exists() and not given.is_file():
            yield given  # A device or a pipe must be written to, never replaced.
            return
        scratch.touch()
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    except OSError as error:
        raise FitlineError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Check the folder, its permissions and its free space."
        ) from error
    finally:
        if os.path.lexists(scratch):
            scratch.unlink()
