"""One HTML page that shows the evidence behind each diagnosis."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bearingjax.analysis import style
from bearingjax.analysis.pages import write_page
from bearingjax.analysis.signal_plots import marked_envelope


@style.styled()
def write(path: Path, entries: Iterable[Mapping[str, Any]]) -> None:
    """Each entry has `file` and `verdict`, and whichever of these are known: `confidence`, `reason`,
    `rpm`, `envelope_hz` with `envelope`, `fault_hz` (Hz by part), and `lines` (each with `part`,
    `harmonic`, `hz` and `height_db`).
    """
    write_page(Path(path), "diagnosis.html", title="Diagnosis", entries=list(map(_illustrated, entries)))


def _illustrated(entry: Mapping[str, Any]) -> dict[str, Any]:
    known = {name: value for name, value in entry.items() if value is not None}
    shown: dict[str, Any] = {
        "confidence": None,
        "reason": "",
        "rpm": None,
        "fault_hz": {},
        "lines": [],
        "image": None,
    } | known
    if len(known.get("envelope", ())):
        hz, envelope = np.asarray(known["envelope_hz"]), np.asarray(known["envelope"])
        shown["image"] = style.data_uri(marked_envelope(hz, envelope, shown["fault_hz"], shown["lines"]))
    return shown
