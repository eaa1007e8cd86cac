"""Which channel of a file is meant."""

from collections.abc import Sequence

from bearingjax.errors import InputError
from bearingjax.io import names
from bearingjax.io.channel import Channel


def choose(channels: Sequence[Channel], wanted: str | int | None) -> Channel:
    """By name, by a unique part of a name, or by number from 1; unasked, the only likely vibration."""
    if not channels:
        raise InputError("it holds no signal: it has no samples, or only a time or index column")
    matches = _likely(channels) if wanted is None else _matching(channels, wanted)
    if len(matches) == 1:
        return matches[0]
    listing = ", ".join(f"{i} {c.name!r}" for i, c in enumerate(channels, 1) if c in matches or not matches)
    if not matches:
        raise InputError(f"it has no channel {wanted!r}; give --channel a number or name from {listing}")
    problem = "could be the vibration" if wanted is None else f"match {wanted!r}"
    raise InputError(f"several channels {problem}; give --channel a number or name from {listing}")


def _likely(channels: Sequence[Channel]) -> list[Channel]:
    """Channels are only ruled out: a telling name does not outvote one that says nothing."""
    likely = [
        c for c in channels if _is_vibration(c) or not (c.unlikely or names.means_other_quantity(c.name))
    ]
    return likely or list(channels)


def _is_vibration(channel: Channel) -> bool:
    return names.means_vibration(channel.name) or names.means_vibration(channel.unit)


def _matching(channels: Sequence[Channel], wanted: str | int) -> list[Channel]:
    text = str(wanted).strip()
    if isinstance(wanted, str) and (exact := [c for c in channels if c.name == text]):
        return exact
    if text.lstrip("-").isdecimal():
        return [c for number, c in enumerate(channels, 1) if number == int(text)]
    phrase = " ".join(names.words(text))
    phrases = [(" ".join(names.words(c.name)), c) for c in channels]
    same = [c for name, c in phrases if name == phrase]
    return same or [c for name, c in phrases if f" {phrase} " in f" {name} "]
