"""Time records in Universal File Format 58, text or binary."""

import functools
from pathlib import Path
from typing import Any

import numpy as np
import pyuff

from bearingjax.errors import InputError
from bearingjax.io import names, rates
from bearingjax.io.channel import Channel, Rate
from bearingjax.io.options import ReadOptions

_TIME_FUNCTIONS = (0, 1)  # general, and time response
_TIME_AXES = (0, 1, 17)  # unknown, general, and time


def channels(path: Path, options: ReadOptions) -> list[Channel]:
    # pyuff passes over a record that has no end.
    with path.open("rb") as stream:
        stream.seek(max(0, path.stat().st_size - 256))
        if not stream.read().rstrip(b" \r\n\0\x1a").endswith(b"-1"):
            raise InputError("truncated or not UFF: its last record does not end")
    file = pyuff.UFF(str(path))
    records = [file.read_datasets(int(i)) for i in np.flatnonzero(file.get_dataset_types() == 58)]
    records = [record for record in records if _is_waveform(record)]
    if not records:
        raise InputError("it holds no time record of type 58; spectra cannot be used")
    return [
        Channel(
            record["id1"] if record["id1"] not in ("", "NONE") else f"record {number}",
            functools.partial(_load, record),
            functools.partial(_rates, record),
            record["ordinate_axis_units_lab"].replace("NONE", ""),
        )
        for number, record in enumerate(records, 1)
    ]


def _is_waveform(record: dict[str, Any]) -> bool:
    in_time = record["func_type"] in _TIME_FUNCTIONS and record["abscissa_spec_data_type"] in _TIME_AXES
    return in_time and np.isrealobj(record["data"])


def _load(record: dict[str, Any]) -> np.ndarray:
    if len(record["data"]) < record["num_pts"]:
        raise InputError(f"truncated: it holds {len(record['data'])} of its {record['num_pts']} samples")
    return record["data"][: record["num_pts"]]


def _rates(record: dict[str, Any]) -> list[Rate]:
    even = rates.even_step(record["x"], "the time axis", lambda row: f"sample {row + 1}")
    hertz = even and rates.hertz_from_step(even[0], names.seconds_in(record["abscissa_axis_units_lab"]) or 1)
    return [Rate("its time axis", rates.tidy(hertz))] if hertz else []
