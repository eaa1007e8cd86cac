"""Versioned files that are written whole or not at all, and hold no code."""

import contextlib
import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bearingjax.errors import InputError

FORMAT = 1


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path to write, which takes the place of `path` once the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_json(path: Path, fields: Mapping[str, Any]) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps({"format": FORMAT, **fields}, indent=2) + "\n", encoding="utf-8")


def read_json(path: Path) -> dict[str, Any]:
    try:
        fields = json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {error}") from error
    return _without_format(path, fields)


def write_fields(path: Path, fields: Mapping[str, Any]) -> None:
    """An .npz file with each array under its name, and all other values as JSON under `json`."""
    arrays: dict[str, Any] = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
    plain = {name: value for name, value in fields.items() if name not in arrays}
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, allow_pickle=False, json=json.dumps({"format": FORMAT, **plain}), **arrays)


def read_fields(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            arrays = dict(archive)
        plain = json.loads(str(arrays.pop("json")))
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot read {path}: it is missing or damaged ({error})") from error
    return _without_format(path, plain) | arrays


def _without_format(path: Path, fields: Any) -> dict[str, Any]:
    if not isinstance(fields, dict) or "format" not in fields:
        raise InputError(f"{path} was not written by bearingjax")
    version = fields.pop("format")
    if version != FORMAT:
        raise InputError(f"{path} has format {version}, and this release reads {FORMAT}; upgrade bearingjax")
    return fields
