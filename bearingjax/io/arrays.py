"""NumPy files, and named arrays from any format."""

import collections
import dataclasses
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from bearingjax.errors import InputError
from bearingjax.io.channel import Channel
from bearingjax.io.columns import MAX_CHANNELS, Column, matrix_columns, table_channels
from bearingjax.io.rates import stated_rates

_FEW_VALUES = 64  # a date or a list of settings


def channels(path: Path) -> list[Channel]:
    if path.suffix.lower() == ".npz":
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            return array_channels(dict(archive))
    array = np.lib.format.open_memmap(path, mode="r")
    return array_channels({name: array[name] for name in array.dtype.names or ()} or {"": array})


def array_channels(arrays: Mapping[str, np.ndarray]) -> list[Channel]:
    """Arrays of one length form a table, so a time vector serves the channels that it fits."""
    tables: dict[int, list[Column]] = collections.defaultdict(list)
    for name, array in arrays.items():
        for column in matrix_columns(name, array):
            tables[len(column.values)].append(column)
    if not tables:
        held = ", ".join(
            f"{name} {array.dtype}{list(array.shape)}" for name, array in list(arrays.items())[:5]
        )
        raise InputError(
            f"it holds no vector of real numbers, nor a matrix of up to {MAX_CHANNELS} channels "
            f"(found: {held.strip() or 'no numeric array'})"
        )
    scalars = {name: array.item() for name, array in arrays.items() if array.size == 1}
    found = []
    for length, columns in tables.items():
        for channel in table_channels(columns, {}):
            unlikely = channel.unlikely or length < _FEW_VALUES
            found.append(dataclasses.replace(_with_rates(channel, scalars), unlikely=unlikely))
    return found


def _with_rates(channel: Channel, scalars: Mapping[str, object]) -> Channel:
    """Adds the rate that is stored nearest to the channel: in its own struct, or else further out."""
    scope, stated = channel.name, {}
    while scope and not stated:
        scope = scope.rpartition(".")[0]
        inside = (name for name in scalars if not scope or name.startswith(f"{scope}."))
        stated = stated_rates(f"{name.rpartition('.')[2]}={scalars[name]}" for name in inside)

    def load() -> tuple[np.ndarray, dict[str, float]]:
        values, rates = channel.load()
        return values, stated | rates

    return dataclasses.replace(channel, load=load)
