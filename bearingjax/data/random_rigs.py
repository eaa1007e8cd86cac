"""Recordings of random machines, as unlike each other as real ones, with all that can pass for a fault.

`simulator.py` models one machine that the caller describes. Here every property is drawn afresh for each
recording, over a wider range than any one rig shows, so that what learns from them cannot rely on any.
"""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.fft

from bearingjax.bearings import Bearing
from bearingjax.data.simulator import Machine

_FAULTS = {
    (): 0.3,
    ("inner",): 0.24,
    ("outer",): 0.24,
    ("ball",): 0.13,
    ("cage",): 0.04,
    ("inner", "outer"): 0.05,
}
_MOST_SAMPLES = 60_000


class RandomRecording(NamedTuple):
    samples: np.ndarray
    rate: float
    rpm: float  # the true mean
    bearing: Bearing  # as a catalogue would give it
    faults: dict[str, float]  # each damaged part's true order, after slip
    neighbour: float | None  # the order of another bearing's impacts


@dataclasses.dataclass(frozen=True)
class _Rig:
    """What the sources of one recording share."""

    rng: np.random.Generator
    seconds: float
    turns: np.ndarray  # the shaft's angle at each sample
    orders: Bearing  # after slip
    modes: np.ndarray  # [modes, bins], each of unit power
    mains: float  # Hz
    irregularity: float  # 1, or near 0 where speed and impacts are as regular as in a textbook

    def between(self, low: float, high: float) -> float:
        return _log_uniform(self.rng, low, high)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def noise(self) -> np.ndarray:
        return self.rng.standard_normal(len(self.turns), np.float32)

    def ring(self, force: np.ndarray) -> np.ndarray:
        """The spectrum of the housing's response. Each source stirs the modes in its own proportions."""
        gains = self.rng.lognormal(0, self.rng.uniform(0.3, 2), len(self.modes))
        gains *= self.rng.choice([-1, 1], len(gains))
        return scipy.fft.rfft(force) * (gains.astype(np.complex64) @ self.modes)

    def periodic(self, cycles: np.ndarray, amplitudes: np.ndarray) -> np.ndarray:
        """Harmonics 1, 2, ... with random phases, but for those that an anti-alias filter would stop."""
        amplitudes = amplitudes[: int(0.47 * len(cycles) / (cycles[-1] - cycles[0]))]
        size = 1 << int(np.log2(len(amplitudes) + 1) + 7)
        phases = np.exp(2j * np.pi * self.rng.random(len(amplitudes)))
        table = scipy.fft.irfft(np.append(0, amplitudes * phases).astype(np.complex64), size) * (size / 2)
        return table[(cycles * size).astype(np.intp) & (size - 1)]

    def swell(self, cycles: np.ndarray, depth: float) -> np.ndarray:
        """A gain about 1 that repeats smoothly."""
        count = self.rng.integers(1, 7)
        amplitudes = self.rng.lognormal(0, 0.6, count) / np.arange(1, count + 1) ** self.rng.uniform(0.5, 2)
        return np.exp(self.periodic(cycles, depth * amplitudes / np.linalg.norm(amplitudes)))

    def clock(self, hz: float) -> np.ndarray:
        return np.linspace(0, hz * self.seconds, len(self.turns))

    def strike(self, turns: np.ndarray, strengths: np.ndarray, gap: float) -> np.ndarray:
        """The force of events at these shaft angles, `gap` turns apart: clean blows, or bursts of noise."""
        length = len(self.turns)
        inside = (turns > self.turns[0]) & (turns < self.turns[-1])
        whole, share = np.divmod(np.interp(turns[inside], self.turns, np.arange(length)), 1)
        places = np.concatenate([whole, whole + 1]).astype(np.intp)
        blows = np.concatenate([strengths[inside] * (1 - share), strengths[inside] * share])
        force = np.bincount(places, blows, length + 1)[:length].astype(np.float32)
        per_gap = gap * length / self.turns[-1]
        if self.chance(0.45):
            decay = self.between(0.02, 0.5) * per_gap
            lag = 1 + 2j * np.pi * decay / length * np.arange(length // 2 + 1, dtype=np.float32)
            force = scipy.fft.irfft(scipy.fft.rfft(force) / lag, length) * self.noise()
        elif self.chance(0.5):  # into a defect, and out of it
            force += self.rng.uniform(-1, 1) * np.roll(force, 1 + int(self.between(0.02, 0.4) * per_gap))
        return force / (force.std() or 1)


def random_recording(rng: np.random.Generator) -> RandomRecording:
    """A random bearing, sound or damaged, in a random machine, over 6 to 160 turns of the shaft."""
    bearing, balls = _random_bearing(rng)
    rpm = _log_uniform(rng, 500, 3600) if rng.random() < 0.7 else _log_uniform(rng, 40, 12_000)
    turns = _log_uniform(rng, 16, 160) if rng.random() < 0.9 else _log_uniform(rng, 6, 16)
    per_turn = bearing.inner * _log_uniform(rng, 14, 400)
    length = scipy.fft.next_fast_len(int(min(turns * per_turn, _MOST_SAMPLES)), real=True)
    slip = rng.normal(0.002, 0.004) if rng.random() < 0.75 else rng.uniform(-0.025, 0.035)
    orders = Machine(bearing, (), (), slip).orders
    seconds = turns * 60 / rpm
    is_ideal = rng.random() < 0.12
    irregularity = _log_uniform(rng, 0.003, 0.3) if is_ideal else 1
    angle, modes = _shaft_angle(rng, turns, length, irregularity), _modes(rng, length, 2 if is_ideal else 8)
    rig = _Rig(rng, seconds, angle, orders, modes, float(rng.choice([50, 60])), irregularity)

    # In an ideal machine, the sensor's white noise takes the place of the rolling noise.
    rolling, sensor = (0.1, rig.between(0.1, 3)) if is_ideal else (1, rig.between(0.02, 1.5))
    spectrum = rolling * _unit_power(_rolling_noise(rig, balls))
    for source, probability, low, high in _DISTURBANCES:
        if rig.chance(probability / (2 if is_ideal else 1)):
            spectrum += rig.between(low, high) * _unit_power(source(rig))
    neighbour = rig.between(2, 15) if rig.chance(0.08) else None
    if neighbour:
        spectrum += rig.between(0.15, 2) * _unit_power(rig.ring(_defect(rig, "outer", neighbour, balls)))
    parts = list(_FAULTS)[rng.choice(len(_FAULTS), p=list(_FAULTS.values()))]
    severity = rig.between(0.35, 10)
    for part in parts:
        force = _defect(rig, part, getattr(orders, part), balls)
        if part == "ball":  # its debris marks the races too
            force += _rough_races(rig, balls, 0.5)
        defect = _squeal(rig, force) if rig.chance(0.06) else rig.ring(force)
        spectrum += severity * rig.between(0.7, 1.4) * _unit_power(defect)
    faults = {part: getattr(orders, part) for part in parts}
    return RandomRecording(_record(rig, spectrum, sensor), length / seconds, rpm, bearing, faults, neighbour)


def _random_bearing(rng: np.random.Generator) -> tuple[Bearing, int]:
    if rng.random() < 0.55:  # small ball bearings, whose orders often lie near whole numbers
        balls = int(rng.integers(7, 11))
        return Bearing.from_geometry(balls, rng.uniform(0.18, 0.29), 1), balls
    balls = int(rng.integers(10, 29))
    return Bearing.from_geometry(balls, rng.uniform(0.5, 0.85) * np.pi / balls, 1, rng.uniform(0, 30)), balls


def _shaft_angle(rng: np.random.Generator, turns: float, length: int, irregularity: float) -> np.ndarray:
    knots = np.linspace(-0.5, 0.5, rng.integers(3, 12))
    speeds = 1 + irregularity * _log_uniform(rng, 3e-5, 3e-3) * (
        rng.standard_normal(len(knots)) + rng.normal(0, 3) * knots
    )
    angle = np.cumsum(np.interp(np.linspace(-0.5, 0.5, length), knots, speeds))
    return angle * (turns / angle[-1])


def _modes(rng: np.random.Generator, length: int, most: int) -> np.ndarray:
    """Resonances from broad to very narrow. In some recordings all lie far below the sampling rate."""
    count = rng.integers(1, most + 1)
    top = 1 if rng.random() < 0.7 else _log_uniform(rng, 0.15, 1)
    natural = (top * rng.uniform(0.03, 1, (count, 1))).astype(np.float32)
    damping = np.exp(rng.uniform(np.log(0.003), np.log(0.2), (count, 1))).astype(np.float32)
    ratio = np.linspace(1e-6, 1, length // 2 + 1, dtype=np.float32)[None] / natural
    detuning = (ratio - 1 / ratio) / (2 * damping)
    gain = 1 / (1 + detuning**2)
    gain /= np.sqrt(gain.mean(1, keepdims=True))
    return gain - 1j * (gain * detuning)


def _defect(rig: _Rig, part: str, order: float, balls: int) -> np.ndarray:
    """The force of its impacts, with an RMS of 1."""
    rng, count = rig.rng, int(rig.turns[-1] * order * 1.05) + 3
    slips, delays, blows = rig.irregularity * rng.standard_normal((3, count))
    steps = 1 + rig.between(0.0005, 0.02) * slips
    turns = (np.cumsum(steps / steps.mean()) + rig.between(0.001, 0.05) * delays - 1 - rng.random()) / order
    strengths = np.exp(rig.between(0.05, 0.7) * blows)
    if part != "cage" and rig.chance(0.4 * rig.irregularity):  # no two rolling elements are alike
        strengths *= np.resize(rng.lognormal(0, rng.uniform(0, 0.5), balls), count)
    if part == "inner" and rig.chance(0.93 if rig.irregularity == 1 else 0.7):
        strengths *= _load_zones(rig, turns)
    elif part == "outer" and rig.chance(0.4):  # an unbalanced load turns with the shaft
        gentle = 1 + rng.random() * np.cos(2 * np.pi * turns)
        strengths *= _load_zones(rig, turns) if rig.chance(0.4) else gentle
    elif part == "ball" and rig.chance(0.7 + rig.irregularity):
        strengths *= _load_zones(rig, turns * rig.orders.cage)
        strengths[::2] *= rng.uniform(0.3, 1)  # blows on the inner race reach the sensor through the ball
    if rig.chance(
        rig.irregularity * (0.8 if part == "ball" else 0.15)
    ):  # it leaves the rolling path at times
        knots = np.arange(-2, turns[-1] + 30, rig.between(2, 30))
        strengths *= np.interp(turns, knots, rng.lognormal(0, rng.uniform(0.2, 1.2), len(knots)))
    return rig.strike(turns, strengths, min(1 / order, 0.35))


def _load_zones(rig: _Rig, turns: np.ndarray) -> np.ndarray:
    """Stribeck's load distribution over some preload. A tilted or oval ring has a second zone opposite."""
    cosine, extent = np.cos(2 * np.pi * (turns + rig.rng.random())), rig.between(0.07, 1.5)
    near, far = (np.maximum(1 - (1 - side * cosine) / (2 * extent), 0) ** 1.5 for side in (1, -1))
    return rig.between(0.01, 0.5) + near + rig.chance(0.3) * rig.rng.random() * far


def _squeal(rig: _Rig, force: np.ndarray) -> np.ndarray:
    """A resonance that sings by itself, so that the impacts only swell it."""
    length, per_turn = len(force), len(force) / rig.turns[-1]
    blur = np.exp(
        -((np.arange(length // 2 + 1) / (rig.turns[-1] * rig.orders.inner * rig.between(1.5, 6))) ** 2)
    )
    swell = scipy.fft.irfft(scipy.fft.rfft(force**2) * blur, length)
    wander = np.cumsum(rig.noise()) * (rig.between(0.05, 1) / np.sqrt(per_turn))
    tone = np.cos(2 * np.pi * (rig.rng.uniform(0.08, 0.4) * np.arange(length) + wander))
    return scipy.fft.rfft((tone * (rig.between(0.5, 5) + swell / swell.mean())).astype(np.float32))


def _rough_races(rig: _Rig, balls: int, most: float) -> np.ndarray | float:
    """No race is perfectly smooth, so sound bearings often have clear lines too, though shallow ones."""
    rough = [part for part in ("inner", "outer") if rig.chance(0.3)]
    return sum(most * rig.rng.uniform(0.3, 1) * _defect(rig, p, getattr(rig.orders, p), balls) for p in rough)


def _rolling_noise(rig: _Rig, balls: int) -> np.ndarray:
    """A sound bearing's noise also swells a little as the shaft turns and as its elements pass."""
    force = rig.noise() + _rough_races(rig, balls, 0.45)
    for order, probability, deepest in (
        (1, 0.5, 0.6),
        (rig.orders.cage, 0.2, 0.3),
        (rig.orders.outer, 0.1, 0.1),
        (rig.orders.inner, 0.1, 0.1),
    ):
        if rig.chance(probability):
            force *= rig.swell(order * rig.turns, rig.between(0.02, deepest))
    return rig.ring(force)


def _shaft_tones(rig: _Rig, ratio: float = 1) -> np.ndarray:
    count = rig.rng.integers(1, 16)
    amplitudes = rig.rng.lognormal(0, 1, count) / np.arange(1, count + 1) ** rig.rng.uniform(0, 2)
    return scipy.fft.rfft(rig.periodic(ratio * rig.turns, amplitudes))


def _shaft_impacts(rig: _Rig, ratio: float = 1) -> np.ndarray:
    """Looseness, a rub or a chipped tooth at a few angles, or blades or jaws at equal ones."""
    rng, even = rig.rng, rig.chance(0.35)
    count = rng.integers(2, 13) if even else rng.integers(1, 5)
    angles = np.arange(count) / count if even else rng.random(count)
    cycles = np.arange(-1, rig.turns[-1] * ratio + 1)[:, None] + angles[None] + rng.random()
    strengths = rng.lognormal(0, rig.between(0.05, 0.7), cycles.shape)
    strengths *= rng.lognormal(0, rig.between(0.03, 0.7), (1, count))
    cycles += rig.between(0.0003, 0.02) * rng.standard_normal(cycles.shape)
    return rig.ring(rig.strike(cycles.ravel() / ratio, strengths.ravel(), min(1 / (ratio * count), 0.5)))


def _second_shaft(rig: _Rig) -> np.ndarray:
    ratio = rig.between(0.15, 3)
    tones = rig.between(0.1, 3) * _unit_power(_shaft_tones(rig, ratio))
    return tones + _unit_power(_shaft_impacts(rig, ratio)) if rig.chance(0.5) else tones


def _gear_mesh(rig: _Rig) -> np.ndarray:
    """Tones, and noise at each tooth, both modulated by the two wheels. Some pairs have a simple ratio."""
    teeth = rig.rng.integers(11, 60)
    ratio = rig.between(0.2, 3) if rig.chance(0.7) else rig.rng.integers(1, 4) / rig.rng.integers(2, 8)
    mesh = rig.periodic(teeth * rig.turns, rig.rng.lognormal(0, 1, 8) / np.arange(1, 9))
    mesh = mesh + rig.between(0.02, 1) * np.maximum(mesh, 0) * rig.noise()
    for wheel in (1, ratio):
        runout = rig.rng.lognormal(0, 1, rig.rng.integers(1, 30))
        mesh *= 1 + rig.periodic(wheel * rig.turns, rig.between(0.05, 1) * runout / np.linalg.norm(runout))
    return rig.ring(mesh) if rig.chance(0.5) else scipy.fft.rfft(mesh)


def _tone_forest(rig: _Rig) -> np.ndarray:
    """A motor's many tones, which beat with each other: harmonics of the shaft, and strays."""
    force = rig.periodic(rig.turns, rig.rng.lognormal(0, 1.5, 200))
    for _ in range(rig.rng.integers(0, 4)):
        order = rig.rng.choice([rig.between(1, 12), rig.orders.outer, rig.orders.inner], p=[0.84, 0.08, 0.08])
        force += rig.periodic(order * rig.turns, rig.rng.lognormal(0, 1.5, 40) * (rig.rng.random(40) < 0.25))
    return rig.ring(force)


def _mains_hum(rig: _Rig) -> np.ndarray:
    count = rig.rng.integers(1, 40)
    amplitudes = rig.rng.lognormal(0, 1, count) / np.arange(1, count + 1) ** rig.rng.uniform(0, 1.5)
    return scipy.fft.rfft(rig.periodic(rig.clock(rig.mains), amplitudes))


def _mains_buzz(rig: _Rig) -> np.ndarray:
    cycles = rig.clock(rig.mains * rig.rng.choice([1, 2, 2, 2, 6]))
    return rig.ring(rig.noise() * rig.swell(cycles, rig.between(0.2, 2)))


def _inverter(rig: _Rig) -> np.ndarray:
    """A switching tone, with sidebands at twice the supply, which runs a little ahead of the poles."""
    supply = rig.rng.choice([1, 1, 2, 2, 3]) * (1 + rig.between(0.002, 0.05)) * rig.turns
    carrier = rig.clock(rig.rng.uniform(0.03, 0.22) * len(rig.turns) / rig.seconds)
    tones = rig.periodic(carrier, rig.rng.lognormal(0, 1, 4)) * rig.swell(2 * supply, rig.between(0.2, 1.5))
    return scipy.fft.rfft(tones + rig.between(0.03, 1) * rig.periodic(supply, rig.rng.lognormal(0, 1, 6)))


def _knocks(rig: _Rig) -> np.ndarray:
    count = int(rig.between(1, 3 * rig.turns[-1]))
    return rig.ring(
        rig.strike(rig.rng.uniform(0, rig.turns[-1], count), rig.rng.lognormal(0, 0.8, count), 0.5)
    )


def _tumbling_ball(rig: _Rig) -> np.ndarray:
    """A damaged ball that strikes with no rhythm of its own. It leaves the lines of a sound cage."""
    turns = rig.rng.uniform(0, rig.turns[-1], int(rig.turns[-1] * rig.orders.ball * rig.between(0.3, 3)))
    strengths = rig.rng.lognormal(0, 0.5, len(turns)) * _load_zones(rig, turns * rig.orders.cage)
    return rig.ring(rig.strike(turns, strengths, 1 / rig.orders.ball))


# Each with its probability, and the range of its RMS over that of the rolling noise.
_DISTURBANCES: tuple[tuple[Callable[[_Rig], np.ndarray], float, float, float], ...] = (
    (_shaft_tones, 0.8, 0.03, 5),
    (_shaft_impacts, 0.35, 0.15, 4),
    (_second_shaft, 0.15, 0.15, 3),
    (_gear_mesh, 0.25, 0.3, 8),
    (_tone_forest, 0.35, 0.3, 5),
    (_mains_hum, 0.25, 0.05, 5),
    (_mains_buzz, 0.15, 0.1, 2),
    (_inverter, 0.25, 0.1, 4),
    (_knocks, 0.25, 0.15, 2),
    (_tumbling_ball, 0.08, 0.5, 6),
)


def _record(rig: _Rig, spectrum: np.ndarray, noise: float) -> np.ndarray:
    """Through a sensor with noise of its own, and now and then a low-pass filter or too small a range."""
    if rig.chance(0.4):
        ratio = np.linspace(0, 1 / rig.rng.uniform(0.4, 1), len(spectrum), dtype=np.float32)
        spectrum = spectrum / (1 + ratio**16)
    length = len(rig.turns)
    samples = scipy.fft.irfft(spectrum, length, norm="ortho") + noise * rig.noise()
    limit = rig.rng.uniform(2, 5) * samples.std() if rig.chance(0.05) else np.inf
    return np.clip(samples, -limit, limit).astype(np.float32)


def _unit_power(spectrum: np.ndarray) -> np.ndarray:
    return spectrum * (len(spectrum) ** 0.5 / (float(np.linalg.norm(spectrum)) or 1))


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
