"""The user's own recordings: a table that lists them, or a folder with a subfolder a class."""

import contextlib
import csv
import difflib
import functools
import hashlib
import math
import re
import statistics
import sys
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path

from bearingjax.bearings import Bearing, parse_bearing
from bearingjax.errors import InputError
from bearingjax.io import names
from bearingjax.io.channel import reading
from bearingjax.io.decoding import read_text
from bearingjax.io.rates import parse_number
from bearingjax.io.read import SUFFIXES, read_signal
from bearingjax.records import Record

Row = dict[str, str]

# Each column's titles, without case, spaces and punctuation.
_TITLES = {
    "file": r"(file|filename|filepath|path)s?",
    "label": r"labels?|class",
    "rate": r"((sample|sampling)?rate|sampling(freq|frequency)|fs)(hz|khz)?",
    "rpm": r"(shaft)?(speed)?rpm",
    "bearing": r"bearing(type)?",
    "specimen": r"specimens?",
    "condition": r"conditions?",
    "channel": r"channel",
}
_NOT_KNOWN = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown"}
_NOTES = {"readme", "license", "licence", "notes"}


def load(
    path: str | Path,
    *,
    rate: float | None = None,
    channel: str | int | None = None,
    rpm: float | None = None,
    bearing: Bearing | None = None,
) -> list[Record]:
    """The records, each at its own rate. The keyword arguments fill in what the table leaves out."""
    if not str(path):
        raise InputError("no manifest was given; name a table of files, or a folder with a subfolder a class")
    path = Path(path).expanduser()
    folder, rows = (path, _folder_rows(path)) if path.is_dir() else (path.parent, _table_rows(path))
    for column in ("label", "specimen", "condition"):
        _unify_spelling([row for row in rows.values() if column in row], column)
    files, listing = {}, functools.cache(_by_folded_name)
    for place, row in rows.items():  # first, so that a missing file is reported before a long read
        with _at(place):
            files[place] = _locate(folder, row["file"], listing)
    records = []
    for place, row in rows.items():
        with _at(place):
            signal = read_signal(files[place], row.get("channel", channel), _positive(row, "rate") or rate)
            records.append(
                Record(
                    signal.samples,
                    signal.rate,
                    row["label"],
                    rpm=_positive(row, "rpm") or rpm,
                    bearing=parse_bearing(row["bearing"]) if "bearing" in row else bearing,
                    specimen=row.get("specimen"),
                    condition=row.get("condition"),
                    name=row["file"],
                )
            )
    _check_one_label_each(records)
    return records


@contextlib.contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def _folder_rows(folder: Path) -> dict[str, Row]:
    files = [
        file.relative_to(folder)
        for subfolder in sorted(folder.iterdir())
        for file in sorted(subfolder.rglob("*"))
        if file.suffix.lower() in SUFFIXES and file.stem.lower() not in _NOTES and not file.is_dir()
    ]
    files = [file for file in files if not any(part.startswith((".", "__")) for part in file.parts)]
    if not files:
        tables = [table.name for table in sorted(folder.glob("*.csv"))]
        hint = f", or name a manifest (is it {tables[0]}?)" if tables else ""
        raise InputError(f"{folder} has no subfolder with recordings; make a subfolder for each class{hint}")
    return {
        f"class {file.parts[0]!r}, file {number}": {"file": file.as_posix(), "label": file.parts[0]}
        for number, file in enumerate(files, 1)
    }


def _table_rows(path: Path) -> dict[str, Row]:
    """The rows by their place in the file, with only the cells that are known."""
    with reading(path):
        if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
            raise InputError("save the spreadsheet as CSV")
        lines = read_text(path).splitlines(keepends=True)
        start, separator = _find_titles(lines)
        reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
        titles = next(reader)
        columns = _columns(path, titles)
        table = [(start + reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    rows = {}
    for line, cells in table:
        if not any(cells) or cells[0].startswith("# ") or cells == [title.strip() for title in titles]:
            continue
        with _at(place := f"{path}, line {line}"):
            if any(cells[len(titles) :]):
                raise InputError(f"more cells than titles; put quotes round a cell that holds {separator!r}")
            row = {column: cell for column, cell in zip(columns, cells) if column and cell}
            for column in ("file", "label"):
                if column not in row:
                    raise InputError(f"the {column} is missing")
        rows[place] = {
            column: cell
            for column, cell in row.items()
            if column in ("file", "label") or cell.lower() not in _NOT_KNOWN
        }
        if "rate" in rows[place] and "khz" in titles[columns.index("rate")].lower():
            rows[place]["rate"] = rows[place]["rate"].lower().removesuffix("khz") + "kHz"
    if not rows:
        raise InputError(f"{path} lists no recordings")
    return rows


def _column(title: str) -> str | None:
    plain = "".join(names.words(title))
    return next((column for column, pattern in _TITLES.items() if re.fullmatch(pattern, plain)), None)


def _find_titles(lines: list[str]) -> tuple[int, str]:
    """The line that names the columns, and the separator with which it does."""
    seen: set[str | None] = set()
    for number, line in enumerate(lines[:50]):
        for separator in ",;\t| ":
            titles = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            columns = set(map(_column, titles))
            # With spaces every word must be a title, or a sentence above the table would pass.
            if {"file", "label"} <= columns and (separator != " " or None not in columns):
                return number, separator
            seen |= columns
    missing = " and no ".join(repr(column) for column in ("file", "label") if column not in seen)
    raise InputError(
        f"it has no {missing or 'file or label'} column; a manifest starts like: file,label,rate"
    )


def _columns(path: Path, titles: list[str]) -> list[str | None]:
    columns = [_column(title) for title in titles]
    for title, column in zip(titles, columns):
        if column and columns.count(column) > 1:
            same = [other for other in titles if _column(other) == column]
            raise InputError(f"the columns {' and '.join(map(repr, same))} both give the {column}; keep one")
        near = difflib.get_close_matches(title.strip().lower(), set(_TITLES) - set(columns), 1, 0.8)
        if near and not column:
            print(f"{path}: ignoring the column {title!r}; did you mean {near[0]!r}?", file=sys.stderr)
    return columns


def _unify_spelling(rows: list[Row], column: str) -> None:
    """Names that differ only in case or spaces take the commonest spelling among them."""
    spellings: dict[str, list[str]] = {}
    plain = (unicodedata.normalize("NFKC", row[column]).casefold().rstrip(".") for row in rows)
    keys = ["".join(filter(str.isprintable, name)).replace(" ", "") for name in plain]
    for key, row in zip(keys, rows):
        spellings.setdefault(key, []).append(" ".join(row[column].split()))
    usual = {key: statistics.mode(variants) for key, variants in spellings.items()}
    for key, row in zip(keys, rows):
        row[column] = usual[key]


def _by_folded_name(folder: Path) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    for path in folder.iterdir():
        found.setdefault(path.name.casefold(), []).append(path)
    return found


def _locate(folder: Path, listed: str, listing: Callable[[Path], dict[str, list[Path]]]) -> Path:
    """The file, also when it is listed with the backslashes or letter case that Windows accepts."""
    relative = Path(listed.replace("\\", "/")).expanduser()
    found = folder
    for part in relative.parts:
        alike = [found / part]
        if not alike[0].exists() and found.is_dir():
            alike = listing(found).get(part.casefold(), [])
        if len(alike) != 1 or not alike[0].exists():
            raise InputError(f"no such file: {folder / relative} (paths are relative to the manifest)")
        found = alike[0]
    return found


def _positive(row: Row, column: str) -> float | None:
    if column not in row:
        return None
    match = re.fullmatch(r"(.*?)\s*(k?)(?:hz|rpm)?", row[column], re.IGNORECASE)
    with contextlib.suppress(ValueError):
        if match:
            value = parse_number(match[1], grouped=not match[2]) * (1000 if match[2] else 1)
            if math.isfinite(value) and value > 0:
                return value
    raise InputError(f"the {column} must be a positive number, not {row[column]!r}")


def _check_one_label_each(records: list[Record]) -> None:
    first: dict[bytes, Record] = {}
    for record in records:
        earlier = first.setdefault(hashlib.sha256(record.signal.data).digest(), record)
        if earlier.label != record.label:
            raise InputError(
                f"the same recording has two labels: {earlier.name} is {earlier.label!r} "
                f"and {record.name} is {record.label!r}"
            )
