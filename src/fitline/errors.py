"""The one error and the one warning that users see."""

import difflib
import importlib
import sys
import warnings
from collections.abc import Iterable
from types import ModuleType


class FitlineError(ValueError):
    """A problem that the user can put right. The message says where, and what to try."""


class FitlineWarning(UserWarning):
    """A note that changes what the numbers mean."""


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice spelled most like `word`, if any is close."""
    by_fold = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(word.casefold(), by_fold, n=1, cutoff=0.5)
    return by_fold[close[0]] if close else None


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice or, failing that, lists the first few."""
    choices = list(choices)
    if (close := nearest(word, choices)) is not None:
        return f"Did you mean '{close}'?"
    return f"The choices are {listed(choices)}."


def listed(words: Iterable[str], most: int = 8) -> str:
    """'a, b and c', cut short after `most` words."""
    words = list(words)
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: float, noun: str) -> str:
    """'1 row', '1,200 rows'."""
    return f"{count:,.0f} {noun}" + ("" if count == 1 else "s")


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the command that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise FitlineError(
            f"This needs {module.split('.')[0]}, which is not installed. "
            f'In the fitline folder, run: pip install ".[{extra}]"'
        ) from error


def warn(notes: Iterable[str]) -> None:
    """Raise each note as a warning at the line where the user called us."""
    for note in notes:
        frame, depth = sys._getframe(), 1
        while frame.f_back and frame.f_globals.get("__name__", "").startswith("fitline."):
            frame, depth = frame.f_back, depth + 1
        warnings.warn(note, FitlineWarning, stacklevel=depth)
