"""Bytes to text."""

from pathlib import Path

import charset_normalizer


def read_text(path: Path) -> str:
    encodings = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
    return str(charset_normalizer.from_path(path, cp_isolation=encodings, threshold=10).best())
