"""Records by the name of their source."""

import importlib

from bearingjax.data.overlaps import find_overlaps, without_overlaps
from bearingjax.data.splits import pick_condition
from bearingjax.errors import InputError, lookup
from bearingjax.records import Record
from bearingjax.settings import Data

# Where a source lacks a config's task, its nearest one stands in, so that changing the data is enough.
_NEAREST_TASKS = {
    "simulated": {},
    "cwru": {"nine": "ten", "wheelset": "ten", "three": "bearings"},
    "paderborn": {"ten": "nine", "wheelset": "nine", "four": "three", "bearings": "three"},
    "manifest": {},
}


def load_records(data: Data) -> list[Record]:
    task = lookup("data.name", data.name, _NEAREST_TASKS).get(data.task, data.task)
    source = importlib.import_module(f"bearingjax.datasets.{data.name}")  # TFDS is slow to import.
    if data.name == "simulated":
        if data.path:
            raise InputError(
                "data.path is given, but data.name is simulated; set it to cwru, paderborn or manifest"
            )
        records = source.load(task)
    elif data.name == "manifest":
        if not data.path:
            raise InputError("data.name is manifest, so data.path must name a table or a folder")
        records = source.load(data.path)
        records = without_overlaps(records, find_overlaps(records))
    else:
        records = source.load(data.path, task)
    if data.condition and (data.condition != "last" or any(record.condition for record in records)):
        kept = pick_condition(records, data.condition)
        records = [record for record in records if record.condition == kept]
    return records
