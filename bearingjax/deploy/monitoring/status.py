"""The status of one channel at each recording, from its readings up to that recording alone.

docs/monitoring.md explains the rule, and says which data chose its numbers.
"""

import enum
from typing import NamedTuple

import numpy as np

from bearingjax.bearings import Bearing
from bearingjax.deploy.monitoring.indicators import BAND_EDGES, COMBS, ENVELOPE_EDGES

STATUSES = ("normal", "warning", "alarm")
DEFAULT_BASELINE = 30  # recordings
SMALLEST_BASELINE = 3
PERSISTENCE = 3  # recordings in a row

_DEVIATIONS = 3.0  # of an indicator's scatter in the baseline
_LEVEL_RISE_DB = 5.0
_COMB_RISE_DB = np.array([6.0 if comb == "any" else 4.0 for comb in COMBS])  # tones also beat at some rate
_OVER_REACHED_DB = 1.0
_LOAD_DB = 5.0  # a rise of all bands alike is put down to the load, up to this much
_ALARM_DB = 12.0
_ALARM_WITH_LINES_DB = 6.0
_STOPPED_DB = 15.0  # under the level of the running machine
_PART_LEAD_DB = 1.0  # of one part's comb over every other's
_CAGE_WEIGHT = 0.5  # any defect stirs the cage's lines
_SAME_SPEED = 0.1  # as a natural logarithm, so about 10%
_SPEED_STEP = 0.02
_SPEED_EXPONENT = 3  # a sound machine's levels grow no faster than this power of its speed
_FEWEST_PEERS = 5
_PASS_BAND = 0.39  # of the sampling rate, below any anti-alias filter
_ZONE_B = 2


class Phase(enum.IntEnum):
    STOPPED = 0  # or a dead sensor
    BASELINE = 1
    JUDGED = 2


class Judgement(NamedTuple):
    """Arrays with a row for each recording. Rises are in dB over the baseline, and NaN unless judged."""

    phase: np.ndarray
    status: np.ndarray  # an index into STATUSES, which never falls
    part: np.ndarray  # an index into Bearing._fields, or -1
    level_rise: np.ndarray  # [recordings, 2 + bands]: the overall level, the velocity, then the bands
    level_excess: np.ndarray  # the same, less the limits; over 0, three times running, raises the status
    comb_rise: np.ndarray  # [recordings, combs], in the band where it is greatest
    comb_excess: np.ndarray
    severity: np.ndarray  # the lasting rises of the overall level and of the highest comb, added
    faster: np.ndarray  # the speed over that of the baseline's nearest recordings, in dB


def judge(readings: np.ndarray, baseline: int = DEFAULT_BASELINE, not_before: int = 0) -> Judgement:
    """Judge `readings`, an array of `READING` in order of time, against the first `baseline` that ran.

    The baseline takes more than that if it would end before the index `not_before`.
    """
    levels = np.column_stack([readings["overall"], readings["velocity"], readings["bands"]])
    levels += _unit_gains(readings["to_si"])[:, None]
    phase, members = _phases(readings, levels[:, 0], baseline, not_before)
    judged = phase == Phase.JUDGED
    faster = np.zeros(len(readings), np.float32)
    level_rise, level_excess = np.full((2, *levels.shape), np.nan, np.float32)
    comb_rise, comb_excess = np.full((2, *readings["comb_height"].shape), np.nan, np.float32)
    for rows, peers in _speed_groups(readings["rpm"], np.flatnonzero(judged), members):
        faster[rows] = np.nan_to_num(20 * np.log10(readings["rpm"][rows] / _median(readings["rpm"][peers])))
        now, levels_now = _within_common_band(readings[rows], levels[rows], readings["rate"][peers])
        level_rise[rows], level_excess[rows] = _compare_levels(levels_now, levels[peers], faster[rows])
        comb_rise[rows], comb_excess[rows] = _compare_combs(now, readings[peers], faster[rows])

    lines = _lasting(comb_excess, judged) > 0
    has_lines = lines.any(axis=(1, 2))
    has_level = _lasting(level_excess, judged) > 0
    rise = _lasting(level_rise - _speed_allowance(faster)[:, None], judged)
    is_alarm = (has_level & (rise >= _ALARM_DB)).any(axis=1)
    is_alarm |= has_lines & (rise >= _ALARM_WITH_LINES_DB).any(axis=1)
    by_zone = _lasting(readings["zone"].astype(float), phase != Phase.STOPPED) - _ZONE_B
    status = np.fmax.reduce([has_lines | has_level.any(axis=1), 2 * is_alarm, by_zone]).astype(np.int8)
    return Judgement(
        phase,
        np.maximum.accumulate(status),
        _named_part(np.where(lines, readings["comb_height"], 0).max(axis=1)),
        level_rise,
        level_excess,
        np.fmax.reduce(comb_rise, axis=1),
        np.fmax.reduce(comb_excess, axis=1),
        severity=np.nan_to_num(rise[:, 0])
        + np.fmax.reduce(_lasting(comb_rise, judged), axis=(1, 2), initial=0),
        faster=faster,
    )


def _unit_gains(to_si: np.ndarray) -> np.ndarray:
    """Decibels that bring each reading to the first unit stated. One with no unit keeps the one before."""
    known = np.flatnonzero(np.isfinite(to_si))
    if not len(known):
        return np.zeros_like(to_si)
    latest = np.maximum(np.searchsorted(known, np.arange(len(to_si)), "right") - 1, 0)
    return to_si[known[latest]] - to_si[known[0]]


def _phases(
    readings: np.ndarray, overall: np.ndarray, baseline: int, not_before: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each reading's phase, and the indices of the baseline's members.

    A machine has stopped if it is far quieter than it has been a few times. That exposes earlier stops too,
    which then leave the baseline, though their phase is not rewritten.
    """
    rpm = readings["rpm"]

    def is_stopped(rows: np.ndarray | int, loud: int) -> np.ndarray:
        slower = np.fmin(_SPEED_EXPONENT * 20 * np.log10(rpm[rows] / rpm[loud]), 0)
        return overall[rows] < overall[loud] + slower - _STOPPED_DB

    def ranked(place: int) -> int:
        return members[np.argpartition(overall[members], place)[place]]

    phase = np.full(len(readings), Phase.STOPPED, np.int8)
    members = np.zeros(0, int)
    running = np.flatnonzero(readings["running"])
    for place, index in enumerate(running):
        if index >= not_before and len(members) >= baseline:
            middle = ranked(len(members) // 2)
            members, later = members[~is_stopped(members, middle)], running[place:]
            if len(members) >= baseline:
                phase[later[~is_stopped(later, middle)]] = Phase.JUDGED
                break
        if len(members) >= PERSISTENCE and is_stopped(int(index), loud := ranked(-PERSISTENCE)):
            members = members[~is_stopped(members, loud)]
        else:
            phase[index], members = Phase.BASELINE, np.append(members, index)
    return phase, members


def _speed_groups(rpm: np.ndarray, rows: np.ndarray, members: np.ndarray) -> list[tuple[np.ndarray, ...]]:
    """The `rows` at each speed, with their peers: the members of the baseline nearest to it in speed."""
    steps = np.nan_to_num(np.rint(np.log(rpm[rows]) / _SPEED_STEP), nan=np.inf)
    groups: list[tuple[np.ndarray, ...]] = []
    for step in np.unique(steps):
        distance = np.nan_to_num(np.abs(np.log(rpm[members]) - step * _SPEED_STEP), nan=1e9, posinf=1e9)
        reach = max(np.sort(distance)[:_FEWEST_PEERS][-1], _SAME_SPEED)
        groups.append((rows[steps == step], members[distance <= reach]))
    return groups


def _compare_levels(levels: np.ndarray, peers: np.ndarray, faster: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each level's rise, and by how much that passes its limit."""
    usual, limit = _usual_and_limit(peers, _LEVEL_RISE_DB)
    rise, for_speed = levels - usual[None], _speed_allowance(faster)
    for_load = np.clip(np.nan_to_num(_median(rise[:, 2:].T)) - for_speed, 0, _LOAD_DB)
    return rise, rise - (for_speed + for_load)[:, None] - limit[None]


def _compare_combs(readings: np.ndarray, peers: np.ndarray, faster: np.ndarray) -> tuple[np.ndarray, ...]:
    """A comb must gain both height and depth: a longer recording adds the one, a shorter the other."""

    def height_and_depth(readings: np.ndarray, field: str) -> np.ndarray:
        height = readings[field]
        depth = height + readings["comb_floor"]
        return np.stack([height, depth], axis=-1)

    usual, limit = _usual_and_limit(height_and_depth(peers, "comb_nearby"), _COMB_RISE_DB[:, None])
    for_speed = np.abs(faster).reshape(-1, 1, 1, 1)
    rise = height_and_depth(readings, "comb_height") - usual[None] - for_speed
    return rise.min(axis=-1), (rise - limit[None]).min(axis=-1)


def _usual_and_limit(peers: np.ndarray, least_rise: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """Each indicator's usual value, and the rise over it that counts.

    The scatter is taken from the steps between recordings, which running-in does not widen. What a few of
    the peers reached, as under another load, is never a rise.
    """
    usual = _median(peers)
    deviation = 1.048 * _median(np.abs(np.diff(peers, axis=0)))  # as for normal noise
    reached = -np.sort(-peers, axis=0)[min(PERSISTENCE - 1, len(peers) // 4)] - usual + _OVER_REACHED_DB
    return usual, np.fmax(least_rise, np.fmax(_DEVIATIONS * deviation, reached))


def _speed_allowance(faster: np.ndarray) -> np.ndarray:
    return _SPEED_EXPONENT * np.maximum(faster, 0)


def _within_common_band(
    readings: np.ndarray, levels: np.ndarray, peer_rates: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Copies, without the bands that the recorder's filter touches if the sampling rate has changed."""
    rate, usual = readings["rate"][:, None], np.median(peer_rates)
    top = np.where(np.isclose(rate, usual, rtol=0.01), np.inf, _PASS_BAND * np.minimum(rate, usual))
    readings, levels = readings.copy(), levels.copy()
    readings["comb_height"][ENVELOPE_EDGES[None, 1:] > top] = np.nan
    levels[:, 2:][BAND_EDGES[None, 1:] > top] = np.nan
    levels[np.isfinite(top[:, 0]), 0] = np.nan  # the overall level spans them all
    return readings, levels


def _lasting(values: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """The least of the last `PERSISTENCE` counted rows, at each counted row; NaN elsewhere."""
    rows = np.flatnonzero(counted)
    ends = np.arange(PERSISTENCE - 1, len(rows))
    least = np.full_like(values, np.nan)
    spans = rows.take(np.subtract.outer(ends, np.arange(PERSISTENCE)))  # each from its end backwards
    last_rows, in_spans = spans[:, 0], values[spans]
    least[last_rows] = in_spans.min(axis=1)
    return least


def _named_part(heights: np.ndarray) -> np.ndarray:
    """The part whose comb has led most often. `heights`, [recordings, combs], are 0 unless risen."""
    heights = heights[:, : len(Bearing._fields)].copy()
    heights[:, COMBS.index("cage")] *= _CAGE_WEIGHT
    runner_up = np.sort(heights)[:, -2:-1]
    votes = np.cumsum(heights >= runner_up + _PART_LEAD_DB, axis=0)
    return np.where(votes.any(axis=1), votes.argmax(axis=1), -1)


def _median(values: np.ndarray) -> np.ndarray:
    """Along the first axis, without NaN. Unlike `np.nanmedian` it is quick, and silent where all are NaN."""
    ordered, count = np.sort(values, axis=0), np.isfinite(values).sum(axis=0)[None]
    low, high = (np.take_along_axis(ordered, place, axis=0)[0] for place in ((count - 1) // 2, count // 2))
    return (low + high) / 2
