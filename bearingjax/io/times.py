"""When a recording was made: from a column of dates, or from its file's name."""

import contextlib
import datetime
import re
from collections.abc import Sequence

from bearingjax.errors import InputError

_SPREADSHEET_EPOCH = datetime.datetime(1899, 12, 30)
_IN_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)"
    r"(?:[-_.T ]{0,3}(\d\d)[-_.:h]?(\d\d)(?:[-_.:m]?(\d\d))?)?(?!\d)"
)
_UNIX_TIME = r"1\d{9}(\d{3})?"  # seconds or milliseconds, from 2001 to 2033


def parse_time(text: str) -> datetime.datetime:
    """One date, with or without a time of day. `01/02/2024` is refused as ambiguous."""
    return parse_times([text])[0]


def parse_times(texts: Sequence[str], places: Sequence[str] | None = None) -> list[datetime.datetime]:
    """A column of dates, in which `13/02/2024` shows what `01/02/2024` means.

    Args:
        texts: ISO dates, dates as people and spreadsheets write them, or Unix times.
        places: where each text stands, such as `list.csv, line 3`, for messages.

    Returns:
        The times. Either all have a time zone or none has.
    """

    def error(row: int, problem: str) -> InputError:
        return InputError(f"{f'{places[row]}: ' if places else ''}the time {texts[row]!r} {problem}")

    readings = [_readings(text.strip()) for text in texts]
    orders = {"day first", "month first"}
    for row, reading in enumerate(readings):
        if not reading:
            raise error(row, "is not a date; write it like 2024-02-01 14:30")
        orders &= set(reading)
        if not orders:
            raise error(row, "has its day and month in another order than the rows above")
    times = []
    for row, reading in enumerate(readings):
        first, *others = sorted({reading[order] for order in orders})
        if others:
            raise error(row, f"may be {first:%Y-%m-%d} or {others[0]:%Y-%m-%d}; write it in that form")
        times.append(first)
        if (first.tzinfo is None) != (times[0].tzinfo is None):
            raise error(row, f"cannot be compared with {texts[0]!r}; give a time zone in all rows or in none")
    return times


def time_in_name(name: str) -> datetime.datetime | None:
    """The year-first time in a name such as `2004.02.12.10.32.39` or `pump_20240105_1430.wav`, if any."""
    for match in _IN_NAME.finditer(name):
        with contextlib.suppress(ValueError):
            year, month, day, hour, minute, second = (
                int(part or 0) for part in match.group(1, 3, 4, 5, 6, 7)
            )
            return datetime.datetime(year, month, day, hour, minute, second)
    return None


def name_without_time(name: str) -> str:
    """`pump_20240105_1430.wav` gives `pump_.wav`."""
    return _IN_NAME.sub(lambda match: "" if time_in_name(match[0]) else match[0], name)


def _readings(text: str) -> dict[str, datetime.datetime]:
    """The time under each order of day and month that the text allows."""
    with contextlib.suppress(ValueError, OverflowError):
        if certain := _certain_time(text):
            return {"day first": certain, "month first": certain}
        if numeric := re.search(r"(?<![\d:])(\d\d?)([-/. ])(\d\d?)\2\d\d", text):
            allowed = {
                "day first": int(numeric[3]) <= 12,
                "month first": int(numeric[1]) <= 12 and numeric[2] != ".",  # 01.02.2024 is February's
            }
            return {order: _parse(text, order == "day first") for order in allowed if allowed[order]}
    return {}


def _certain_time(text: str) -> datetime.datetime | None:
    if text[4:5] == "-":
        with contextlib.suppress(ValueError):
            return datetime.datetime.fromisoformat(text)
    if re.fullmatch(rf"{_UNIX_TIME}(\.\d+)?", text):
        return datetime.datetime.fromtimestamp(
            float(text) / (1000 if float(text) > 1e12 else 1), datetime.UTC
        )
    if re.fullmatch(r"[34]\d{4}([.,]\d+)?", text):  # a spreadsheet's count of days, from 1982 to 2036
        return _SPREADSHEET_EPOCH + datetime.timedelta(seconds=round(86400 * float(text.replace(",", "."))))
    if _IN_NAME.fullmatch(text):
        return time_in_name(text)
    text = re.sub("[年月]", "-", text).replace("日", " ")
    if re.match(r"\d{4}", text):
        return _parse(text, day_first=False)
    from dateutil.parser import parserinfo

    names_month = any(map(parserinfo().month, re.findall(r"[^\W\d_]+", text)))
    return _parse(text, day_first=True) if names_month else None


def _parse(text: str, day_first: bool) -> datetime.datetime:
    """dateutil fills a missing year, month or day from its default, so two defaults expose that."""
    from dateutil import parser

    def zone(name: str | None, offset: int | None) -> int | None:
        return offset  # a name such as CST means several things, and counts as local time

    one, other = (
        parser.parse(text, default=default, dayfirst=day_first, tzinfos=zone)
        for default in (datetime.datetime(2000, 1, 1), datetime.datetime(2004, 3, 2))
    )
    if one != other:
        raise ValueError("the date is not whole")
    return one
