"""National Instruments TDMS files, with their scaling applied."""

import logging
from pathlib import Path

import nptdms
from nptdms.log import log_manager

from bearingjax.errors import InputError
from bearingjax.io.channel import Channel
from bearingjax.io.columns import Column, table_channels, timestamp_column
from bearingjax.io.rates import stated_rates


def channels(path: Path) -> list[Channel]:
    log_manager.set_level(logging.ERROR)  # it warns of the truncation that is refused below
    with path.open("rb") as stream:
        file = nptdms.TdmsFile.read(stream)
    if file.file_status.incomplete_final_segment:
        raise InputError("truncated: its last segment is incomplete")
    found = []
    for group in file.groups():
        prefix = f"{group.name}/" if len(file.groups()) > 1 else ""
        members = [member for member in group.channels() if len(member) and member.dtype.kind in "fiuM"]
        columns = {member: _column(prefix + member.name, member) for member in members}
        for member, column in columns.items():
            properties = {**file.properties, **group.properties, **member.properties}
            if properties.get("wf_increment") == 1:  # LabVIEW's default, when no timing was wired
                del properties["wf_increment"]
            stated = stated_rates(
                f"{name}={value}{' s' if name == 'wf_increment' else ''}"
                for name, value in properties.items()
            )
            table = [other for other in columns.values() if len(other.values) == len(column.values)]
            found += [channel for channel in table_channels(table, stated) if channel.name == column.name]
    return found


def _column(name: str, member: nptdms.TdmsChannel) -> Column:
    if member.dtype.kind == "M":
        return timestamp_column(name, member[:])
    return Column(name, member[:], str(member.properties.get("unit_string", "")))
