"""Candidate combs of lines for each part of a bearing, and the shaft speed that would explain each.

A defect leaves a comb: a line at the rate of its impacts, and harmonics. The speed is seldom known well, so
the combs are found first. Frequencies here are cycles in the length of the recording, so the shaft's is its
number of turns.
"""

from typing import NamedTuple

import numpy as np

from bearingjax.features.demodulation import (
    PADDING,
    VIBRATION_PADDING,
    EnvelopeSpectra,
    envelope_spectra,
    nearest,
)

# The turning race, the fixed race, a rolling element, the cage, and impacts at any rate.
SOURCES = ("turning", "fixed", "ball", "cage", "any")
CANDIDATES = 4  # for each source
HARMONICS = np.arange(1, 7)
MAINS_HZ = (50, 60)

_SLIP = 0.04  # how far a comb may lie from where the geometry and the speed put it
_STEPS = 3 * PADDING  # of the search, in a cycle: the last harmonic then misses by half a cycle at most
_HARMONIC_WEIGHTS = (HARMONICS**-0.5 / (HARMONICS**-0.5).sum()).astype(np.float32)
_SHAFT_HARMONICS = np.arange(1, 13)
_NOISE_DB = 3.0  # heights up to this add nothing to a comb
_LOWEST_ORDER = 1.5  # of impacts at any rate: half that of a small bearing's outer race
_PAST_TOP_ORDER = 1.15  # how far above the highest fault order they are sought, in case the speed is wrong
_LEAST_TOP_ORDER = 5.0
_TOP_ORDER_WITH_NO_BEARING = 16.0


class Speed(NamedTuple):
    """What is known of the shaft's speed, in any unit."""

    low: float
    high: float
    nameplate: bool = False  # whether the middle is likelier than the ends

    @property
    def middle(self) -> float:
        return (self.low * self.high) ** 0.5

    @classmethod
    def about(cls, stated: float) -> Speed:
        """A single figure, which may be 8% off."""
        return cls(stated / 1.09, stated * 1.09, nameplate=True)

    @classmethod
    def measured(cls, mean: float) -> Speed:
        """From a tachometer, or from a speed channel, which may hold only the drive's estimate."""
        return cls(mean / 1.01, mean * 1.01)

    def scaled(self, factor: float) -> Speed:
        return Speed(self.low * factor, self.high * factor, self.nameplate)


class Shaft(NamedTuple):
    """The search for the shaft's own lines."""

    turns: np.ndarray  # every speed that is tried
    score: np.ndarray  # how well its harmonics show, in the vibration and in the envelopes
    best: float

    @classmethod
    def of(cls, vibration: np.ndarray, envelope: np.ndarray, known: Speed) -> Shaft:
        turns = np.geomspace(known.low, known.high, 2 * int(np.log(known.high / known.low) / 0.001) + 1)
        harmonics = turns[:, None] * _SHAFT_HARMONICS[None]
        tones = np.maximum(vibration.take(nearest(harmonics, VIBRATION_PADDING), mode="clip") - _NOISE_DB, 0)
        beats = np.interp(harmonics[:, :3] * PADDING, np.arange(len(envelope)), envelope)
        score = (tones @ _SHAFT_HARMONICS**-0.5 + beats @ np.array([2.0, 1.0, 0.5])) / 40
        offset = np.abs(np.log(turns / known.middle))
        prior = 0.25 * np.tanh(offset / 0.03) if known.nameplate else 0.01 * offset
        return cls(turns, score, float(turns[(score - prior).argmax()]))

    def near(self, implied: np.ndarray) -> np.ndarray:
        """The index of the likeliest speed within slip of each that a comb implies."""
        slip = np.log(self.turns)[None] - np.log(implied)[:, None]
        return (self.score[None] - 0.15 * (slip / 0.02) ** 2 - 10 * (np.abs(slip) > _SLIP)).argmax(1)


class Combs(NamedTuple):
    """The candidates of one source after another's."""

    found: np.ndarray  # [combs]; false where a source has too few, or its order is unknown
    cycles: np.ndarray  # [combs], of the first line
    implied_turns: np.ndarray  # [combs], of the shaft, if the comb is its source's and nothing slips
    turns: np.ndarray  # [combs], the likeliest near those
    shaft_score: np.ndarray  # [combs], at `turns`
    bands: np.ndarray  # [combs, views], where the comb is clearest
    scores: np.ndarray  # [combs, views], in those bands
    rival_scores: np.ndarray  # [combs, views], of the clearest comb at any rate in those bands
    strength: np.ndarray  # [combs], over all views and bands
    strongest: float  # at any rate
    shaft: Shaft
    pooled: np.ndarray  # [views, points], the heights over noise, averaged over the bands


def demodulate(samples: np.ndarray, turns: Speed, orders: np.ndarray) -> EnvelopeSpectra:
    """The spectra that `find_combs` needs for `samples` [time]."""
    return envelope_spectra(
        samples, turns.middle, _top_order(orders) * turns.high / turns.middle, len(HARMONICS)
    )


def find_combs(spectra: EnvelopeSpectra, turns: Speed, orders: np.ndarray) -> Combs:
    """For the fault `orders` [4], which follow SOURCES and are NaN where unknown."""
    over_noise = np.maximum(spectra.height - np.float32(_NOISE_DB), 0)
    pooled = over_noise.mean(1)
    shaft = Shaft.of(spectra.vibration, pooled.mean(0), turns)
    grid = np.arange(int(_PAST_TOP_ORDER * _top_order(orders) * turns.high * _STEPS)) / _STEPS
    scores = _comb_scores(over_noise, grid)
    strength = scores.max(1).mean(0) + scores.mean((0, 1))
    place, found = _candidates(strength, turns, shaft, orders)

    cycles = np.maximum(grid[place], 1)
    order = np.repeat(np.concatenate([orders, [np.nan]], dtype=np.float64), CANDIDATES)
    implied = np.where(np.isnan(order), shaft.best, cycles / order)
    speed = shaft.near(implied)
    views, bands = np.arange(len(scores))[None], scores[:, :, place].argmax(1).T
    rivals = scores[:, :, int(_LOWEST_ORDER * turns.low * _STEPS) :].max(2)
    return Combs(
        found,
        cycles,
        implied,
        shaft.turns[speed],
        shaft.score[speed],
        bands,
        scores[views, bands, place[:, None]],
        rivals[views, bands],
        strength[place],
        strength.max(),
        shaft,
        pooled,
    )


def nearest_multiples(cycles: np.ndarray, spacing: np.ndarray | float) -> np.ndarray:
    return np.round(cycles / spacing) * spacing


def apart(cycles: np.ndarray, spacing: np.ndarray | float) -> np.ndarray:
    """How well lines are resolved from the nearest multiples of `spacing`, from 0 to 1."""
    return np.tanh(np.abs(cycles - nearest_multiples(cycles, spacing)) / (1.5 + 0.002 * cycles))


def _top_order(orders: np.ndarray) -> float:
    known = orders[np.isfinite(orders)]
    return max(float(known.max()), _LEAST_TOP_ORDER) if known.size else _TOP_ORDER_WITH_NO_BEARING


def _comb_scores(heights: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """[views, bands, grid]. The root of the heights keeps one tall line from passing for a comb."""
    by_point = np.ascontiguousarray(
        np.sqrt(heights).reshape(-1, heights.shape[-1]).T
    )  # rows are quick to take
    scores = np.zeros((len(grid), by_point.shape[1]), np.float32)
    for number, weight in zip(HARMONICS, _HARMONIC_WEIGHTS):
        scores += weight * by_point.take(nearest(grid * number), axis=0, mode="clip")
    return np.ascontiguousarray(scores.T).reshape(*heights.shape[:2], -1)


def _candidates(
    strength: np.ndarray, turns: Speed, shaft: Shaft, orders: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """[combs]: the strongest peaks where each source may lie, and which of them exist."""
    padded = np.zeros(len(strength) + 4, strength.dtype)
    padded[2:-2] = strength
    beside = np.maximum.reduce([padded[:-4], padded[1:-3], padded[3:-1], padded[4:]])
    peaks = np.flatnonzero(strength >= beside)
    place, found = np.zeros((len(SOURCES), CANDIDATES), np.intp), np.zeros((len(SOURCES), CANDIDATES), bool)
    for source, order in enumerate([*orders, None]):
        if order is None:  # the shaft's own harmonics must not take every place
            inside = peaks[peaks >= _LOWEST_ORDER * shaft.best * _STEPS]
            merit = strength[inside] * (0.6 + 0.4 * apart(3 * inside / _STEPS, 3 * shaft.best))
        else:
            implied = peaks / _STEPS / order
            within = (implied >= turns.low * (1 - _SLIP)) & (implied <= turns.high * (1 + _SLIP))
            inside = peaks[within]
            merit = strength[inside] * (1 + 0.3 * (np.abs(implied[within] / shaft.best - 1) < 0.02))
        chosen: list[int] = []
        for peak in inside[np.argsort(-merit, kind="stable")].tolist():
            if all(abs(peak - other) > 0.004 * other for other in chosen):  # or it is the same, ragged, line
                chosen.append(peak)
                if len(chosen) == CANDIDATES:
                    break
        place[source, : len(chosen)], found[source, : len(chosen)] = chosen, True
    return place.ravel(), found.ravel()
