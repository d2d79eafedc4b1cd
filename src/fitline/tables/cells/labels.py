"""When two spellings are one label, or one column name."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal

from fitline.errors import FitlineError, listed, suggest
from fitline.tables.records import quoted

Case = Literal["keep", "ignore"] | None

_INVISIBLE = dict.fromkeys(map(ord, "\0\u00ad\u200b\u2060\ufeff"))
_WHOLE_WITH_POINT = re.compile(r"(-?(?:0|[1-9][0-9]*))\.0+")


def trimmed(spelling: str) -> str:
    """The spelling in one Unicode form, with no padding and with single spaces inside."""
    if spelling.isascii() and "\0" not in spelling:
        return " ".join(spelling.split())
    return " ".join(unicodedata.normalize("NFC", spelling.translate(_INVISIBLE)).split())


def _exact_key(spelling: str) -> str:
    tidy = trimmed(spelling)
    return tidy if tidy.isascii() else unicodedata.normalize("NFKC", tidy)


def _loose_key(spelling: str) -> str:
    return _exact_key(spelling).casefold()


def without_point(spelling: str) -> str:
    """'3' for '3.0', so that a whole number is one label whichever program wrote it."""
    whole = _WHOLE_WITH_POINT.fullmatch(spelling.strip())
    return spelling if whole is None else whole[1].replace("-0", "0")


def _case_may_matter(spellings: Iterable[str]) -> bool:
    """True of short codes (Aa, AA) and of mixed case (kWh, KWh), but not of Seoul and SEOUL."""
    keys = {_exact_key(spelling) for spelling in spellings}
    if len(keys) == 1:
        return False
    if any(sum(map(str.isalpha, key)) <= 2 for key in keys):
        return True
    # McLean beside MCLEAN is the same name in capitals; beside McLEan it may be a code.
    mixed = [key for key in keys if not all(map(_is_plain, re.findall(r"[^\W\d_]+", key)))]
    return len(mixed) > 1 or any(sum(map(str.isalpha, key)) <= 4 for key in mixed)


def _is_plain(word: str) -> bool:
    return word in (word.lower(), word.upper(), word.capitalize())


def merge_spellings(
    column: str, spellings: list[str], case: Case
) -> tuple[dict[str, str], list[str]]:
    """The level that each spelling stands for, whatever their order, and notes on the merges."""
    key = _exact_key if case == "keep" else _loose_key
    groups = defaultdict(list)
    for spelling in sorted(set(spellings)):
        groups[key(spelling)].append(spelling)
    levels, merges = {}, []
    for group in groups.values():
        if len(group) == 1:
            levels[group[0]] = trimmed(group[0])
            continue
        level = min(map(trimmed, group), key=_untidiness)
        levels.update(dict.fromkeys(group, level))
        shown = listed(map(quoted, group))
        if case is None and _case_may_matter(group):
            term = column if column.isidentifier() else f"`{column}`"
            raise FitlineError(
                f"Column '{column}' has the labels {shown}, whose case may carry meaning. "
                f'Write C({term}, case="keep") to tell them apart, '
                f'or C({term}, case="ignore") to merge them.'
            )
        merges.append(f"{shown} as {quoted(level)}")
    more = f"; and {len(merges) - 3:,} more" if len(merges) > 3 else ""
    return levels, [f"In {column}, read {'; '.join(merges[:3])}{more}."] if merges else []


def _untidiness(spelling: str) -> tuple[bool, bool, str]:
    """Prefers Seoul to SEOUL, and SEOUL to seoul."""
    return spelling != _exact_key(spelling), spelling.isupper() or spelling.islower(), spelling


@lru_cache(maxsize=128)
def _by_loose_key(choices: tuple[str, ...]) -> dict[str, list[str]]:
    index = defaultdict(list)
    for choice in choices:
        index[_loose_key(choice)].append(choice)
    return dict(index)


def match_level(spelling: str, levels: Sequence[str], case: Case) -> str | None:
    """The level that a spelling stands for at predict, if the fit would have merged the two."""
    for level in _by_loose_key(tuple(levels)).get(_loose_key(spelling), ()):
        if case == "ignore" or _exact_key(level) == _exact_key(spelling):
            return level
        if case is None and not _case_may_matter([level, spelling]):
            return level
    return None


def find_column(name: str, names: Sequence[str], table: str) -> str:
    """The column called `name`, give or take case, spaces and Unicode form."""
    if name in names:
        return name
    close = _by_loose_key(tuple(names)).get(_loose_key(name), [])
    close = [each for each in close if _exact_key(each) == _exact_key(name)] or close
    if len(close) == 1:
        return close[0]
    if close:
        raise FitlineError(
            f"'{name}' could be any of the columns {listed(map(quoted, close))} of {table}. "
            "Spell it exactly."
        )
    raise FitlineError(f"There is no column '{name}' in {table}. {suggest(name, names)}")
