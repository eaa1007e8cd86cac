"""Checks before any verdict: mend glitches, leave out what had stopped, and recognise a dead sensor."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bearingjax.arrays import median
from bearingjax.deploy.dead_signals import why_dead
from bearingjax.deploy.mending import mended

_FEW_GLITCHES = 8
_LONE_GAP = 3.0  # how far a few samples must stand out from all others; a real impact rings down
_HUGE_GAP = 100.0  # how far any number of samples must
_SHORTEST_HOLD = 8  # equal samples in a row, where the signal around them is lively
_LONGEST_CLIP_SECONDS = 0.005
_LONGEST_MEND_SECONDS = 0.25

_BLOCK_SECONDS = 0.05
_SMOOTHING_BLOCKS = 11  # a knock, or the lull between a slow bearing's impacts, is neither a start nor a stop
_SHORTEST_PAUSE_SECONDS = 3.0  # between two runs; a slow bearing's load zone comes round sooner
_STOPPED_RATIO = 5.0  # in amplitude: a stretch that is this much quieter had stopped
_SUSPECT_RATIO = 2.0  # and one that is this much quieter had, if it also looks like a dead sensor


@dataclasses.dataclass(frozen=True, eq=False)
class CheckedSignal:
    samples: np.ndarray  # float32 [time]: the part that runs, with its glitches mended
    span: slice  # where that part lies in the recording, to cut other channels alike
    notes: tuple[str, ...] = ()  # sentences on what was mended, left out or clipped
    invalid: str | None = None  # why nothing can be judged, if so
    clipped: float = 0.0  # the share of `samples` at a limit of the sensor or converter


@dataclasses.dataclass(frozen=True, eq=False)
class CheckedChannels:
    samples: np.ndarray  # float32 [channels, time]: the part that runs; a channel that is left out is zero
    live: tuple[int, ...]  # the rows that can be judged
    span: slice
    notes: tuple[str, ...] = ()
    invalid: str | None = None  # why no row can be judged, if so


def check_channels(samples: np.ndarray, rate: float, names: Sequence[str] = ()) -> CheckedChannels:
    """`check_signal` for [channels, time] or [time], with all channels cut alike.

    A channel is left out if it is dead, or runs for much less time than another. `names` are for the notes.
    """
    checked = [check_signal(row, rate) for row in np.atleast_2d(samples)]
    names = names or [str(row + 1) for row in range(len(checked))]
    longest_first = sorted(
        enumerate(checked), key=lambda pair: (bool(pair[1].invalid), -len(pair[1].samples))
    )
    best = longest_first[0][1]
    span, live, notes = best.span, list[int](), {}
    for row, one in longest_first:
        shared = slice(max(span.start, one.span.start), min(span.stop, one.span.stop))
        if one.invalid:
            notes[row] = [f"Left out. {one.invalid}"]
        elif 2 * (shared.stop - shared.start) < len(best.samples):
            notes[row] = ["Left out, since it stops while another channel runs on."]
        else:
            span, live, notes[row] = shared, [*live, row], list(one.notes)
    cut = np.zeros((len(checked), span.stop - span.start), np.float32)
    for row in live:
        cut[row] = checked[row].samples[span.start - checked[row].span.start :][: cut.shape[1]]
    if best.invalid:
        return CheckedChannels(cut, (), span, invalid=best.invalid)
    prefixes = [f"Channel {name}: " if len(checked) > 1 else "" for name in names]
    sentences = tuple(prefix + note for row, prefix in enumerate(prefixes) for note in notes[row])
    return CheckedChannels(cut, tuple(sorted(live)), span, sentences)


def check_signal(samples: np.ndarray, rate: float) -> CheckedSignal:
    """The longest part of one channel [time] at `rate` Hz in which the machine runs, or why there is none.

    Mending keeps every sample in its place, so that the impacts keep their rhythm.
    """
    with np.errstate(over="ignore"):
        samples = np.asarray(samples, np.float32)
    span, notes = slice(0, len(samples)), []
    lost = _glitches(samples)
    lost |= _dropouts(samples, lost, rate)
    if lost.all():
        return CheckedSignal(samples, span, invalid=why_dead(np.zeros(1), rate))
    running = np.ones(len(samples), bool)
    if lost.any():
        for start, stop in _runs(lost, longer_than=_LONGEST_MEND_SECONDS * rate):
            running[start:stop] = False
        samples = np.where(lost, np.median(samples[~lost]), samples)
    running &= ~_stopped(samples, rate)
    if running.any() and not running.all():
        span = slice(*max(_runs(running).tolist(), key=lambda run: run[1] - run[0]))
        notes.append(
            f"Only {span.start / rate:.3g} to {span.stop / rate:.3g} s of {len(samples) / rate:.3g} s "
            "was judged: the machine or the sensor stops outside it."
        )
    samples, lost = samples[span], lost[span]
    if 0 < (count := int(lost.sum())) < len(lost):
        samples = mended(samples, lost)
        notes.append(f"Glitches or dropouts were mended, in {count:,} of {len(lost):,} samples.")
    if invalid := why_dead(samples, rate):
        return CheckedSignal(samples, span, invalid=invalid)
    if clipped := clipped_share(samples):
        notes.append(f"The signal is clipped in {100 * clipped:.2g}% of its samples, so its levels read low.")
    return CheckedSignal(samples, span, tuple(notes), clipped=clipped)


def clipped_share(samples: np.ndarray) -> float:
    """The share of samples [time] that pile up at the lowest or the highest value."""
    extent = float(samples.max()) - float(samples.min())
    return (_at_limit(samples, extent) + _at_limit(-samples, extent)) / len(samples) if extent else 0.0


def _at_limit(samples: np.ndarray, extent: float) -> int:
    """How many samples lie at a limit below them."""
    bounds = samples.min() + np.array([0.002 * extent, 0.022 * extent], samples.dtype)
    at, near = (np.count_nonzero(samples <= bound) for bound in bounds)
    if at <= near - at or at < 2:
        return 0
    values, counts = np.unique(np.sort(samples)[: 3 * at + 200], return_counts=True)
    gaps = np.diff(values.astype(np.float64))
    # Rounding also makes the lowest values equal, the more often the closer they lie to the next ones.
    by_chance = (gaps.min() / gaps[:4].mean()) ** (counts[0] - 1) if len(gaps) else 0
    recurs = counts[0] > counts[1:11].max(initial=1) and (by_chance < 0.005 or counts[0] >= 10)
    is_blurred = 5 <= at < near  # by noise after the limit
    return int(at) if recurs or is_blurred else 0


def _glitches(samples: np.ndarray) -> np.ndarray:
    """A mask of values that no vibration gave: overflow codes, lone spikes, and zeros in a biased signal."""
    lost = ~(np.abs(samples) < 1e30)
    zeros = samples == 0
    rest = samples[~(lost | zeros)]
    if len(rest) < 4 * _FEW_GLITCHES:
        return lost
    low, high = float(rest.min()), float(rest.max())
    if max(low, -high) > 0.02 * (high - low):  # A signal that is clipped at zero comes closer to it.
        lost |= zeros
    centre = median(rest[:: len(rest) // 1000 + 1])
    largest = np.sort(np.abs(rest - centre))[: len(rest) // 2 : -1]
    least_gap = np.full(len(largest) - 1, _HUGE_GAP, np.float32)
    least_gap[: max(_FEW_GLITCHES, len(rest) // 10_000)] = _LONE_GAP
    least_gap[largest[:-1] == largest[0]] = _LONE_GAP  # a logger's code for a lost sample
    gaps = np.flatnonzero((largest[:-1] > least_gap * largest[1:]) & (largest[1:] > 0))
    if len(gaps):
        lost |= np.abs(samples - centre) >= largest[gaps[-1]]
    return lost


def _dropouts(samples: np.ndarray, glitches: np.ndarray, rate: float) -> np.ndarray:
    """A mask of stretches where the value is held, other than by clipping or by coarse rounding."""
    lost = np.zeros(len(samples), bool)
    is_held = samples[1:] == samples[:-1]
    if not (is_held.any() and len(holds := _runs(is_held, longer_than=_SHORTEST_HOLD - 2))):
        return lost
    sound = np.where(glitches, 0, samples)
    steps = np.abs(np.diff(sound))
    lively = max(4 * steps.min(where=steps > 0, initial=np.inf), 0.1 * steps.mean())
    earlier = holds[:, :1] - np.arange(1, 10)
    before = np.median(steps.take(earlier, mode="clip"), axis=1)
    seconds = (holds[:, 1] - holds[:, 0]) / rate
    held = sound[holds[:, 0]]
    is_clip = np.isin(held, [sound.min(), sound.max()]) & (seconds < _LONGEST_CLIP_SECONDS)
    for start, stop in holds[((before > lively) & ~is_clip) | (seconds > _LONGEST_MEND_SECONDS)]:
        lost[start : stop + 1] = True
    return lost


def _stopped(samples: np.ndarray, rate: float) -> np.ndarray:
    """A mask of the stretches that are far quieter than the machine is when it runs."""
    stopped = np.zeros(len(samples), bool)
    size = max(round(_BLOCK_SECONDS * rate), 32)
    count = len(samples) // size
    if count < _SMOOTHING_BLOCKS:
        return stopped
    # Differences weigh the high frequencies, which drift and hum do not reach.
    levels = np.abs(np.diff(samples[: count * size].reshape(count, size))).mean(axis=1, dtype=np.float64)
    if levels.max() <= _SUSPECT_RATIO * levels.min():  # Smoothing could only bring them closer.
        return stopped
    padded = np.pad(levels, _SMOOTHING_BLOCKS // 2, mode="reflect")
    levels = median(sliding_window_view(padded, _SMOOTHING_BLOCKS))
    loudest, quietest = levels.max(), levels.min()
    if loudest <= _SUSPECT_RATIO * quietest:
        return stopped
    is_quiet = levels < max(np.sqrt(loudest * quietest), loudest / (2 * _STOPPED_RATIO))
    for first, last in _runs(is_quiet):
        if first > 0 and last < count and (last - first) * size < _SHORTEST_PAUSE_SECONDS * rate:
            continue
        inside = samples[(first + 1) * size : (last - 1) * size]
        is_far_quieter = _STOPPED_RATIO * np.median(levels[first:last]) < loudest
        if is_far_quieter or (last - first >= _SMOOTHING_BLOCKS and why_dead(inside, rate)):
            stopped[max(first - 1, 0) * size : (last + 1) * size] = True
    return stopped


def _runs(mask: np.ndarray, longer_than: float = 0) -> np.ndarray:
    """[runs, 2]: the start and the stop of each run of true values."""
    runs = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
    return runs[runs[:, 1] - runs[:, 0] > longer_than]
