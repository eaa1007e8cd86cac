"""The evidence for and against each candidate comb, as the comb network reads it.

Nothing here depends on the gain, and little on the rate or the speed. Each number is scaled to about 1. The
shipped weights hold for exactly these numbers, so any change calls for training them again.
"""

import numpy as np

from bearingjax.features.combs import (
    CANDIDATES,
    HARMONICS,
    MAINS_HZ,
    SOURCES,
    Combs,
    Speed,
    apart,
    demodulate,
    find_combs,
    nearest_multiples,
)
from bearingjax.features.demodulation import VIBRATION_PADDING, VIEWS, EnvelopeSpectra, line_depths, nearest

_USUAL_CAGE = 0.4
_HUM_HARMONICS = np.array([1, 2, 4, 6])
_HUMP = np.linspace(0.988, 1.012, 9)  # a ball that strikes in bursts leaves humps this wide, not lines
# A comb may be only every nth line of a slower one, such as another shaft's. These are four of the rest.
_SLOWER = np.array([[1 / n, 2 / n if n > 2 else 2.5, 1 - 1 / n, 1 + 1 / n] for n in range(2, 13)])


def read_combs(
    samples: np.ndarray, turns: Speed, orders: np.ndarray, seconds: float
) -> tuple[EnvelopeSpectra, Combs, np.ndarray]:
    """The spectra of `samples` [time], the candidate combs in them, and the `comb_evidence` for each."""
    spectra = demodulate(samples, turns, orders)
    combs = find_combs(spectra, turns, orders)
    return spectra, combs, comb_evidence(spectra, combs, turns, orders, seconds)


def comb_evidence(
    spectra: EnvelopeSpectra, combs: Combs, turns: Speed, orders: np.ndarray, seconds: float
) -> np.ndarray:
    """[sources, candidates, features], and zero for a comb that was not found."""
    mains = np.array(MAINS_HZ) * seconds
    hum = combs.pooled.mean(0).take(nearest(np.outer(mains, _HUM_HARMONICS)), mode="clip").sum(1)
    cage = orders[SOURCES.index("cage")]
    places = _places(
        combs.cycles, combs.turns, cage if np.isfinite(cage) else _USUAL_CAGE, mains[hum.argmax()]
    )
    harmonics = places["harmonics"]
    shaft_tones = nearest(np.outer(combs.turns, HARMONICS[:3]), VIBRATION_PADDING)
    columns = [
        *_lines(spectra, combs, places),
        *_bands(spectra, combs),
        combs.strength,
        combs.strength - combs.strongest,
        *_speeds(combs, turns),
        np.full(len(harmonics), hum.max() / 20),
        np.full(len(harmonics), np.log1p(spectra.kurtosis[1:].mean())),
        apart(harmonics, combs.turns[:, None]),
        apart(harmonics[:, :3], combs.shaft.best),
        apart(harmonics[:, :3], mains[hum.argmax()]),
        spectra.vibration.take(shaft_tones, mode="clip") / 20,
        np.repeat(np.eye(len(SOURCES)), CANDIDATES, axis=0),
    ]
    evidence = np.concatenate(
        [column.reshape(len(harmonics), -1) for column in columns], axis=1, dtype=np.float32
    )
    return (evidence * combs.found[:, None]).reshape(len(SOURCES), CANDIDATES, -1)


def comb_strength(spectra: EnvelopeSpectra, cycles: np.ndarray) -> np.ndarray:
    """Whether the combs that begin at `cycles` are strong enough to be a fault's. The network is not asked.

    Returns:
        [combs, 3]: the logarithms of the depth of the first three lines in the band where they are deepest,
        of the same averaged over the bands, and of the bands' mean kurtosis.
    """
    lines = line_depths(spectra.level, spectra.height, np.outer(cycles, HARMONICS[:3]))
    depths = np.sqrt(np.mean(lines**2, axis=-1))  # [views, bands, combs]
    deepest, mean = (np.log(depth + 0.02).mean(0) for depth in (depths.max(1), depths.mean(1)))
    kurtosis = np.log(spectra.kurtosis[VIEWS.index("whitened")].mean() + 0.3)
    return np.stack([deepest, mean, np.full_like(mean, kurtosis)], axis=1)


def _places(cycles: np.ndarray, turns: np.ndarray, cage_order: float, mains: float) -> dict[str, np.ndarray]:
    """Where to read the spectra for each comb: groups of [combs, places]."""
    harmonics, cage = np.outer(cycles, HARMONICS), cage_order * turns

    def around(centres: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        return (centres[:, :, None] + offsets[:, None, :]).reshape(len(cycles), -1)

    return {
        "harmonics": harmonics,
        "shaft sidebands": around(harmonics[:, :3], np.outer(turns, [-2, -1, 1, 2])),
        "cage sidebands": around(harmonics[:, :2], np.outer(cage, [-1, 1])),
        "shaft": np.outer(turns, [1, 2]),
        "nearest shaft harmonics": nearest_multiples(harmonics, turns[:, None]),
        "cage": np.outer(cage, [1, 2]),
        "nearest mains harmonics": nearest_multiples(harmonics[:, :2], mains),
        "high harmonics": np.outer(cycles, HARMONICS + len(HARMONICS)),
        "humps": np.outer(harmonics[:, :3], _HUMP).reshape(len(cycles), -1),
        "slower combs": np.outer(cycles, _SLOWER),
    }


def _lines(spectra: EnvelopeSpectra, combs: Combs, places: dict[str, np.ndarray]) -> list[np.ndarray]:
    """The heights at the places, in each view's best band and over all its bands; and three lines' depths."""
    views, bands, points = spectra.height.shape
    index = np.clip(nearest(np.concatenate(list(places.values()), axis=1)), 0, points - 1)
    in_best = (np.arange(views)[None] * bands + combs.bands)[:, :, None] * points + index[:, None]
    own, pooled = np.maximum(spectra.height.take(in_best), 0), combs.pooled[:, index].transpose(1, 0, 2)
    heights = np.concatenate([own / 10, pooled / 5], axis=1)

    edges = np.cumsum([0, *(group.shape[1] for group in places.values())])
    read = {name: heights[..., start:stop] for name, start, stop in zip(places, edges, edges[1:])}
    humps = read.pop("humps").reshape(*heights.shape[:2], -1, len(_HUMP))
    slower = read.pop("slower combs").reshape(*heights.shape[:2], *_SLOWER.shape).mean(-1)
    high = read.pop("high harmonics").mean(-1, keepdims=True)
    summaries = [humps.mean(-1), humps.max(-1), slower[..., :2], slower[..., 2:].max(-1, keepdims=True), high]

    in_whole = spectra.level[:, 0, index[:, :3]].transpose(1, 0, 2)
    depths = np.concatenate([spectra.level.take(in_best[..., :3]), in_whole], axis=1)
    return [np.concatenate([*read.values(), *summaries], axis=-1), depths / 20 + 1.5]


def _bands(spectra: EnvelopeSpectra, combs: Combs) -> list[np.ndarray]:
    """What each view's best band is like."""
    kurtosis = spectra.kurtosis[np.arange(len(spectra.kurtosis))[None], combs.bands]
    harmonics_held = np.diff(spectra.bands)[combs.bands, 0] / combs.cycles[:, None]
    return [combs.scores, combs.rival_scores, np.log1p(kurtosis), np.minimum(np.log(harmonics_held), 4) / 2]


def _speeds(combs: Combs, stated: Speed) -> list[np.ndarray]:
    """How well the speed that each comb implies agrees with the shaft's lines, and with what was stated."""
    slip, from_shaft, from_stated = (
        np.log(combs.implied_turns / turns) for turns in (combs.turns, combs.shaft.best, stated.middle)
    )
    spread = np.log(stated.high / stated.middle)
    return [
        np.log(combs.cycles / combs.turns) / 2,
        np.log(combs.turns / 40) / 2,
        np.tanh(30 * slip),
        np.tanh(50 * np.abs(slip)),
        np.tanh(15 * np.abs(from_shaft)),
        np.tanh(20 * np.abs(from_stated)) * stated.nameplate,
        np.minimum(np.abs(from_stated) / (spread + 0.01), 2),
        combs.shaft_score,
        combs.shaft.score.max() - combs.shaft_score,
        np.full(len(slip), 4 * min(spread, 0.5)),
        np.full(len(slip), float(stated.nameplate)),
    ]
