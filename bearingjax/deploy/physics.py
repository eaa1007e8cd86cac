"""Diagnosis with no model: look for impacts at the rates that the bearing's geometry allows."""

import dataclasses
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from bearingjax.bearings import Bearing
from bearingjax.errors import InputError
from bearingjax.features import evidence, lines
from bearingjax.features.envelope import BANDS

# Depths, as a share of a band's power. docs/physics.md says which data chose them.
_FAULT = 0.17
_SUSPECT = np.array([[0.05], [0.11]])  # without tones, and with them
_TONAL_WEIGHT = 0.8  # tones that beat with each other also leave lines, so their depths count for less
# A second part counts from this share of the first one's depth. Any defect stirs the cage's lines.
_RIVAL = {"inner": 0.4, "outer": 0.4, "ball": 0.4, "cage": 0.6}
_PRECEDENCE = np.array(
    [1, 1, 0.75, 0.5]
)  # a race's sideband can be as deep as its line, and look like a ball

_FEWEST_TURNS = 12
_MOST_TURNS = 320  # in a block; over more, the speed drifts further than resolution gains
_BLOCK_SIZES = (2**17, 2**19, 2**21)  # each compiles once, for all rates, speeds and lengths
_MOST_BLOCKS = 8
_HARMONICS = 5  # reported and plotted

_PARTS = Bearing._fields
_NAMES = {
    "inner": "the inner race",
    "outer": "the outer race",
    "ball": "a rolling element",
    "cage": "the cage",
}
_TOO_CLOSE = "Harmonics of the shaft or the mains lie too close to the lines of {}."


@dataclasses.dataclass(frozen=True)
class Line:
    part: str
    harmonic: int
    hz: float
    height: float  # dB over the floor


@dataclasses.dataclass(frozen=True, eq=False)
class PhysicsDiagnosis:
    verdict: str  # healthy, inner, outer, ball, cage, inner+outer or uncertain
    confidence: float  # 0.5 at a threshold, towards 1 far from it, 0 if uncertain; not a probability
    reason: str
    rpm: float  # refined
    lines: list[Line]  # of the parts named or suspected
    envelope_hz: np.ndarray  # empty if the recording could not be analysed
    envelope: np.ndarray  # the squared envelope's spectrum over its mean, in the band that decided


class _Findings(NamedTuple):
    """Depths for each part, [4], in its best band."""

    comb: np.ndarray  # of a comb of lines, for each view: [2, 4]
    lone: np.ndarray  # of a first line, with or without harmonics
    shared: np.ndarray  # of a comb that may be the shaft's or the mains'
    hidden: np.ndarray  # of the deepest line that the floor could hide


class _Verdict(NamedTuple):
    name: str
    confidence: float
    reason: str
    parts: tuple[str, ...] = ()  # whose lines are the evidence


class _Block(NamedTuple):
    findings: _Findings
    spectra: evidence.OrderSpectra
    column: np.ndarray  # [4], each part's best band
    position: np.ndarray  # [4], the bin of each part's first line


def diagnose_signal(samples: np.ndarray, rate: float, rpm: float, bearing: Bearing) -> PhysicsDiagnosis:
    """The verdict on one channel, for a shaft speed known to within 3%."""
    samples = np.asarray(samples)
    _check(samples, rate, rpm, bearing)
    if reason := _obstacle(samples, rate, rpm, bearing):
        return PhysicsDiagnosis("uncertain", 0.0, reason, rpm, [], np.zeros(0), np.zeros(0))

    per_turn = rate * 60 / rpm
    size, length = _block_shape(len(samples), per_turn, bearing)
    count = min(math.ceil(len(samples) / length - 0.1), _MOST_BLOCKS)
    blocks = [
        _examine(samples[start : start + length], size, length / per_turn, length / rate, bearing)
        for start in np.linspace(0, len(samples) - length, count).astype(int)
    ]
    verdict = _decide(_Findings(*(np.mean(each, axis=0) for each in zip(*(b.findings for b in blocks)))))
    turns = float(np.median([block.spectra.turns for block in blocks]))
    return PhysicsDiagnosis(
        verdict.name,
        float(verdict.confidence),
        verdict.reason,
        turns * 60 * rate / length,
        *_show(blocks, verdict.parts, bearing, rate / length),
    )


def _check(samples: np.ndarray, rate: float, rpm: float, bearing: Bearing) -> None:
    if samples.ndim != 1 or samples.size == 0:
        raise InputError(f"expected the samples of one channel, not an array of shape {samples.shape}")
    if not np.isfinite([samples.min(), samples.max()]).all():
        raise InputError("the recording holds NaN or infinite samples")
    orders = {f"{part} order": order for part, order in bearing._asdict().items()}
    for name, value in {"sampling rate": rate, "speed": rpm, **orders}.items():
        if not 0 < value < math.inf:
            raise InputError(f"the {name} must be a positive number, not {value:g}")


def _obstacle(samples: np.ndarray, rate: float, rpm: float, bearing: Bearing) -> str | None:
    """Why the recording cannot be analysed, if so."""
    if samples.min() == samples.max():
        return "The signal is flat; check the sensor and the channel."
    needed_rate = 5 * max(bearing) * rpm / 60  # the second harmonic must lie well inside the band
    if rate < needed_rate:
        return (
            f"The sampling rate is too low for the fault lines at {rpm:g} rpm: it needs {needed_rate:.0f} Hz."
        )
    needed_seconds = _FEWEST_TURNS * 60 / rpm
    if len(samples) < needed_seconds * rate:
        return (
            f"The recording is too short to resolve the lines: it lasts {len(samples) / rate:.3g} s, "
            f"and {_FEWEST_TURNS} turns of the shaft take {needed_seconds:.3g} s."
        )
    if needed_seconds * rate > _BLOCK_SIZES[-1]:
        highest = _BLOCK_SIZES[-1] / needed_seconds
        return f"The shaft is too slow for this sampling rate; resample the recording below {highest:.0f} Hz."
    if _is_pure_tone(samples[: _BLOCK_SIZES[0]]):
        return "The signal is a pure tone, which no turning bearing gives."
    return None


def _is_pure_tone(samples: np.ndarray) -> bool:
    """Whitening would raise a tone's rounding errors, which are periodic, into lines."""
    power = np.abs(np.fft.rfft((samples - samples.mean(dtype=np.float64)) * np.hanning(len(samples)))) ** 2
    top = int(power.argmax())
    return bool(power[max(top - 8, 0) : top + 9].sum() > 0.9999 * power.sum())


def _block_shape(available: int, per_turn: float, bearing: Bearing) -> tuple[int, int]:
    """The size of a block, and how many samples of it are signal."""
    turns = min(_MOST_TURNS, evidence.MOST_BINS / ((_HARMONICS + 0.5) * max(bearing)))
    wanted = min(available, round(turns * per_turn))
    enough = min(available, turns * per_turn / 3)  # a smaller size is much quicker, and nearly as good
    size = next((size for size in _BLOCK_SIZES if size >= enough), _BLOCK_SIZES[-1])
    return size, min(wanted, size)


_order_spectra = jax.jit(evidence.order_spectra)


def _examine(samples: np.ndarray, size: int, turns: float, seconds: float, bearing: Bearing) -> _Block:
    block = np.zeros(size, np.float32)
    block[: len(samples)] = samples - samples.mean(dtype=np.float64)  # an offset would eat float32's digits
    spectra = _order_spectra(block, len(samples), float(turns))
    findings, column, position = jax.device_get(
        _search(spectra, float(seconds), np.array(bearing, np.float32))
    )
    return _Block(_Findings(*findings), jax.device_get(spectra), column, position)


@jax.jit
def _search(
    spectra: evidence.OrderSpectra, seconds: float, bearing: jax.Array
) -> tuple[tuple[jax.Array, ...], jax.Array, jax.Array]:
    def weighted_combs(spectra: evidence.OrderSpectra) -> evidence.Combs:
        depth, position, lone = evidence.find_combs(spectra, bearing)
        with_tones = evidence.WITH_TONES[None]
        return evidence.Combs(
            jnp.where(with_tones, _TONAL_WEIGHT * depth, depth), position, lone * ~with_tones
        )

    cleaned = evidence.without_machine_lines(spectra, seconds)
    combs = weighted_combs(cleaned)
    leader, column = jnp.unravel_index((combs.depth * _PRECEDENCE[:, None]).argmax(), combs.depth.shape)
    spacing = evidence.sideband_spacing(spectra, bearing)[leader]
    rest = weighted_combs(evidence.without_sidebands(cleaned, combs.position[leader, column], spacing))
    # The cage's comb holds the outer race's lines, so it is never explained away by them.
    parts = jnp.arange(len(_PARTS))
    stands = (parts == leader) | (parts == _PARTS.index("cage"))
    depth = jnp.where(stands[:, None], combs.depth, rest.depth)
    position = jnp.where(stands[:, None], combs.position, rest.position)

    shared = weighted_combs(spectra).depth.max(1)
    hidden = jnp.sqrt(evidence.CLEAR * lines.read(spectra.floor[:, 0], spectra.turns * bearing))
    findings = depth.reshape(-1, 2, BANDS).max(2).T, combs.lone_depth.max(1), shared, hidden
    columns = (depth + combs.lone_depth / 100).argmax(1)  # lone lines break the tie where there is no comb
    return findings, columns, position[parts, columns]


def _decide(findings: _Findings) -> _Verdict:
    view = findings.comb.max(1).argmax()  # depths without tones and with them do not compare well
    depth = dict(zip(_PARTS, findings.comb[view]))
    deepest = max(depth.values())
    if deepest < _FAULT:
        return _healthy_or_uncertain(findings)
    nearness = {part: depth[part] / max(_FAULT, _RIVAL[part] * deepest) for part in _PARTS}
    named = tuple(part for part in _PARTS if nearness[part] >= 1)
    rivalry = max((value for value in nearness.values() if value < 1), default=0)
    shared = findings.shared * _PRECEDENCE
    masked = _PARTS[shared.argmax()]
    if "cage" in named:
        named = ("cage",)  # the outer order is a harmonic of the cage's, and the rest lie close to one
    elif shared.max() > (2 if masked in named else 1) * deepest:
        return _Verdict("uncertain", 0, _TOO_CLOSE.format(_NAMES[masked]), (masked,))
    names = " and ".join(_NAMES[part] for part in named)
    if len(named) > 1 and named != ("inner", "outer"):
        return _Verdict("uncertain", 0, f"There are strong impacts, but their lines fit {names}.", named)
    weakest = min(depth[part] for part in named)
    reason = f"Impacts at the rate of {names} carry about {min(weakest, 1):.0%} of the power in one band."
    return _Verdict("+".join(named), 1 - max(_FAULT / weakest, rivalry) / 2, reason, named)


def _healthy_or_uncertain(findings: _Findings) -> _Verdict:
    """A bearing is healthy only if a fault would have shown."""
    doubts = [
        ((findings.comb / _SUSPECT).max(0), "The lines of {} show, but too weakly to call a fault."),
        (findings.lone / _FAULT, "The first line of {} shows, but without the harmonics that impacts give."),
        (findings.shared / _FAULT, _TOO_CLOSE),
        (findings.hidden / _FAULT, "Knocks, or the shortness of the recording, could hide a fault's lines."),
    ]
    for nearness, reason in doubts:
        if nearness.max() >= 1:
            part = _PARTS[nearness.argmax()]
            return _Verdict("uncertain", 0, reason.format(_NAMES[part]), (part,))
    nearest = max(nearness.max() for nearness, _ in doubts)
    return _Verdict("healthy", 1 - nearest / 2, "No part's fault lines stand out in any band.")


def _show(
    blocks: list[_Block], parts: tuple[str, ...], bearing: Bearing, bin_hz: float
) -> tuple[list[Line], np.ndarray, np.ndarray]:
    """The lines of `parts` and an envelope spectrum, from the block where they are deepest."""
    indices = [_PARTS.index(part) for part in parts]
    block = max(blocks, key=lambda block: sum((block.findings.comb.max(0) + block.findings.lone)[indices]))
    spectra, found = block.spectra, []
    for part, index in zip(parts, indices):
        power, floor = (values[:, block.column[index]] for values in (spectra.power, spectra.floor))
        for harmonic in range(1, _HARMONICS + 1):
            centre = float(harmonic * block.position[index])
            near = np.flatnonzero(np.abs(np.arange(len(power)) - centre) <= 1 + 0.004 * centre)
            top = near[power[near].argmax()] if near.size else 0
            if power[top] >= floor[top] * evidence.FAINT:
                found.append(
                    Line(part, harmonic, float(top * bin_hz), 10 * math.log10(power[top] / floor[top]))
                )
    column = block.column[indices[0]] if indices else 0
    envelope = np.sqrt(spectra.power[: int((_HARMONICS + 0.5) * max(bearing) * spectra.turns), column])
    envelope = np.trim_zeros(envelope, "b")  # a narrow band's spectrum ends early
    return found, np.arange(len(envelope)) * bin_hz, envelope
