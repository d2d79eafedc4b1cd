"""Dates and times in their usual spellings, as days since 1970."""

import re
from datetime import date
from functools import lru_cache

import polars as pl

_EPOCH = date(1970, 1, 1).toordinal()
_SECONDS_A_DAY = 86_400
# Spelled out, because the `calendar` module's names follow the locale.
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, None)
}

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_CLOCK = (
    r"(?:(?:t|,? )(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?:(?P<zone>[-+]\d\d):?(?P<zone_minutes>\d\d)?)?)?"
)
_CALENDARS = (
    r"(?P<year>\d{4})(?P<mark>[-/.]) ?(?P<month>\d\d?)(?P=mark) ?(?P<day>\d\d?)\.?",
    r"(?P<year>\d{4})[년年] ?(?P<month>\d\d?)[월月] ?(?P<day>\d\d?)[일日]",
    rf"(?P<one>\d\d?)(?P<mark>[-/.]) ?(?P<other>\d\d?)(?P=mark) ?{_YEAR}",
    rf"{_WEEKDAY}{_DAY}\.?[-/ ]?(?P<month>[a-z]{{3,9}})\.?,?[-/ ]?{_YEAR}",
    rf"{_WEEKDAY}(?P<month>[a-z]{{3,9}})\.?[-/ ]{_DAY},?[-/ ]{_YEAR}",
)

Readings = tuple[float | None, float | None]


@lru_cache(maxsize=1)
def _patterns() -> list[re.Pattern[str]]:
    return [re.compile(calendar + _CLOCK, re.ASCII) for calendar in _CALENDARS]


def _fields(cell: str) -> dict[str, str] | None:
    if not 6 <= len(cell) <= 60 or cell.isalpha():
        return None
    for pattern in _patterns():
        if match := pattern.fullmatch(cell.lower()):
            return match.groupdict("")
    return None


def is_shaped_like_date(shape: str) -> bool:
    """Whether other digits in the same places could make a date."""
    return _fields(shape.replace("9", "1").replace("0", "1")) is not None


@lru_cache(maxsize=16_384)
def readings(cell: str) -> Readings:
    """The days of a tidy cell if the day comes first, and if the month does."""
    fields = _fields(cell)
    if fields is None:
        return None, None
    if "one" in fields:
        one, other = int(fields["one"]), int(fields["other"])
        return _days(fields, month=other, day=one), _days(fields, month=one, day=other)
    month = int(fields["month"]) if fields["month"].isdigit() else _MONTHS.get(fields["month"], 0)
    days = _days(fields, month=month, day=int(fields["day"]))
    return days, days


def _days(fields: dict[str, str], month: int, day: int) -> float | None:
    year, hour = int(fields["year"]), int(fields["hour"] or 0)
    if len(fields["year"]) == 2:
        year += 1900 if year >= 69 else 2000  # As POSIX has it.
    if hour > (12 if fields["half"] else 24):
        return None
    if fields["half"]:
        hour = hour % 12 + (12 if fields["half"] == "pm" else 0)
    minutes = 60 * hour + int(fields["minute"] or 0)
    if zone := fields["zone"]:
        minutes -= 60 * int(zone) + int(zone[0] + (fields["zone_minutes"] or "0"))
    try:
        whole_days = date(year, month, day).toordinal() - _EPOCH
    except ValueError:
        return None
    return whole_days + (60 * minutes + float(fields["second"] or 0)) / _SECONDS_A_DAY


def both_readings(tidy_cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """`readings`, for a column."""
    iso = _iso_days(tidy_cells)
    others = tidy_cells.filter(iso.is_null()).drop_nulls().unique()
    if others.is_empty():
        return iso, iso
    day_first, month_first = (
        tidy_cells.replace_strict(others, pl.Series(days, dtype=pl.Float64), default=iso)
        for days in zip(*map(readings, others), strict=True)
    )
    return day_first, month_first


def _iso_days(cells: pl.Series) -> pl.Series:
    """A short cut for timestamps, which are all distinct and too many to take one by one."""
    cell = pl.first().str.replace("T", " ", literal=True).str.strip_suffix("Z")
    moment = cell.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
    is_iso = cell.str.contains(r"^[0-9]{4}-[0-9]{2}-[0-9]{2} ")
    return from_temporal(cells.to_frame().select(pl.when(is_iso).then(moment)).to_series())


def from_temporal(column: pl.Series) -> pl.Series:
    """The days in a Date, Datetime or Duration column."""
    ticks = column.to_physical()
    if not isinstance(column.dtype, pl.Datetime | pl.Duration):
        return ticks.cast(pl.Float64)
    a_day = _SECONDS_A_DAY * {"ms": 10**3, "us": 10**6, "ns": 10**9}[column.dtype.time_unit]
    return (ticks // a_day).cast(pl.Float64) + (ticks % a_day).cast(pl.Float64) / a_day
