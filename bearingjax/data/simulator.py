"""A physical model of one accelerometer recording of a rolling bearing.

A defect strikes once a fault period, harder inside the load zone, and each impact rings the housing's
resonances (after McFadden and Smith, 1984). Levels are RMS values relative to the machine's noise.
"""

import dataclasses
from collections.abc import Mapping

import numpy as np

from bearingjax.bearings import Bearing
from bearingjax.errors import InputError, lookup, unknown

_SPEED_WANDER = 0.0005  # of the mean speed
_SLIP_PER_IMPACT = 0.004  # of a fault period; it accumulates, so high harmonics smear
_DEFECT_TURNS = 0.004  # shaft turns from entering a defect of severity 1 to leaving it


@dataclasses.dataclass(frozen=True)
class Machine:
    """One physical bearing in its housing."""

    bearing: Bearing
    resonances: tuple[tuple[float, float, float], ...]  # Hz, damping ratio, gain
    shaft_harmonics: tuple[float, ...]  # the level of each
    slip: float = 0.0  # how much slower than pure rolling the cage turns
    defects: Mapping[str, float] = dataclasses.field(default_factory=dict)  # part: severity
    nuisances: Mapping[str, float] = dataclasses.field(default_factory=dict)  # name in NUISANCES: level

    @property
    def orders(self) -> Bearing:
        """Slip slows what the cage carries past the outer race, and so speeds it past the inner one."""
        inner, outer, ball, cage = self.bearing
        rolling = 1 - self.slip
        return Bearing(inner + outer * self.slip, outer * rolling, ball * rolling, cage * rolling)


def random_machine(
    rng: np.random.Generator,
    bearing: Bearing,
    rate: float,
    defects: Mapping[str, float] | None = None,
    nuisances: Mapping[str, float] | None = None,
    spread: float = 0.3,
) -> Machine:
    """A machine with three resonances that a recording at `rate` can hold.

    `spread` is how much specimens differ: each resonance moves by up to this share of its frequency.
    A severity is the RMS of that defect's signal over the noise's, at full load.
    """
    hz = rate * np.array([0.09, 0.21, 0.33]) * (1 + spread * rng.uniform(-1, 1, 3))
    damping = 0.04 * np.exp(2 * spread * rng.uniform(-1, 1, 3))
    gains = np.array([0.6, 1.0, 0.8]) * np.exp(3 * spread * rng.uniform(-1, 1, 3))
    shaft = 0.4 / np.arange(1, 5) * np.exp(3 * spread * rng.uniform(-1, 1, 4))
    return Machine(
        bearing,
        resonances=tuple(zip(hz.tolist(), damping.tolist(), gains.tolist())),
        shaft_harmonics=tuple(shaft.tolist()),
        slip=rng.uniform(-0.003, 0.008),
        defects=dict(defects or {}),
        nuisances=dict(nuisances or {}),
    )


def recording(
    rng: np.random.Generator,
    machine: Machine,
    rpm: float,
    rate: float,
    seconds: float,
    load: float = 1.0,
    drift: float = 0.0,
) -> np.ndarray:
    """Faults, shaft harmonics, nuisances and noise of RMS 1. The speed rises by the share `drift`."""
    run = _start(rng, machine, rpm, rate, seconds, drift)
    signal = _faults(run, load) + _noise(run)
    for order, level in enumerate(machine.shaft_harmonics, start=1):
        signal += level * np.sqrt(2) * run.tone(order * run.turns)
    for name, level in machine.nuisances.items():
        signal += level * _unit_rms(lookup("nuisance", name, NUISANCES)(run))
    return signal.astype(np.float32)


def fault_signal(
    rng: np.random.Generator, machine: Machine, rpm: float, rate: float, seconds: float, load: float = 1.0
) -> np.ndarray:
    """The defects' share of a recording alone. Times a healthy recording's RMS, it can be laid over it."""
    return _faults(_start(rng, machine, rpm, rate, seconds, drift=0.0), load).astype(np.float32)


@dataclasses.dataclass(frozen=True)
class _Run:
    """What the components of one recording share."""

    rng: np.random.Generator
    machine: Machine
    rate: float
    turns: np.ndarray  # the shaft's angle at each sample
    response: np.ndarray  # of the housing, at each bin of the recording's spectrum

    def tone(self, cycles: np.ndarray) -> np.ndarray:
        """A cosine with a random phase. Whole cycles go first, so that fast float32 is exact enough."""
        phase = (cycles - np.floor(cycles)).astype(np.float32) + self.rng.random()
        return np.cos(2 * np.pi * phase)

    def ring(self, force: np.ndarray) -> np.ndarray:
        return np.fft.irfft(np.fft.rfft(force) * self.response, len(force))

    def strike(self, turns: np.ndarray, strengths: np.ndarray) -> np.ndarray:
        """The response to impacts at these shaft angles, each shared between its two nearest samples."""
        length = len(self.turns)
        inside = (turns >= self.turns[0]) & (turns < self.turns[-1])
        whole, share = np.divmod(np.interp(turns[inside], self.turns, np.arange(length)), 1)
        force = np.zeros(length + 1)
        np.add.at(force, whole.astype(int), strengths[inside] * (1 - share))
        np.add.at(force, whole.astype(int) + 1, strengths[inside] * share)
        return self.ring(force[:length])


def _start(
    rng: np.random.Generator, machine: Machine, rpm: float, rate: float, seconds: float, drift: float
) -> _Run:
    for name, value in {"speed": rpm, "rate": rate, "length": seconds}.items():
        if not 0 < value < np.inf:
            raise InputError(f"a simulated recording needs a positive {name}, not {value:g}")
    length = round(rate * seconds)
    if length < 16:
        raise InputError(f"{seconds:g} s at {rate:g} Hz is too short to simulate")
    if rpm / 60 * max(machine.bearing) > rate / 4:
        raise InputError(f"a rate of {rate:g} Hz is too low to tell the impacts apart at {rpm:g} rpm")
    knots = np.linspace(0, 1, int(seconds) + 2)
    speeds = 1 + drift * (knots - 0.5) + _SPEED_WANDER * rng.standard_normal(len(knots))
    turns = np.cumsum(np.interp(np.linspace(0, 1, length), knots, speeds)) * (rpm / 60 / rate)
    hz = np.fft.rfftfreq(length, 1 / rate).astype(np.float32)
    response = np.zeros(len(hz), np.complex64)
    for natural, damping, gain in machine.resonances:
        drag = 2j * damping * hz / natural
        response += gain * drag / (1 - (hz / natural) ** 2 + drag)
    return _Run(rng, machine, rate, turns, response)


def _faults(run: _Run, load: float) -> np.ndarray:
    signal = np.zeros(len(run.turns))
    for part, severity in run.machine.defects.items():
        if part not in Bearing._fields:
            raise unknown("part", part, Bearing._fields)
        turns, strengths = _impacts(run, part)
        # A ball meets a defect twice: softly as it drops in, and hard at the far edge.
        width = _DEFECT_TURNS * severity
        rung = run.strike(
            np.concatenate([turns - width, turns]), np.concatenate([-0.4 * strengths, strengths])
        )
        signal += severity * np.sqrt(load) * _unit_rms(rung)
    return signal


def _impacts(run: _Run, part: str) -> tuple[np.ndarray, np.ndarray]:
    """The shaft angle and the strength of each impact of a defect."""
    rng, orders = run.rng, run.machine.orders
    order = getattr(orders, part)
    count = int(run.turns[-1] * order * 1.01) + 2
    turns = (np.cumsum(1 + _SLIP_PER_IMPACT * rng.standard_normal(count)) - rng.random()) / order
    strengths = rng.lognormal(0, 0.2, count)
    if part == "inner":
        strengths *= _load_zone(turns + rng.random())
    elif part == "ball":
        strengths *= _load_zone(turns * orders.cage + rng.random())
        strengths[::2] *= 0.7  # impacts on the inner race reach the sensor through the ball
        # The ball's axis wanders, so its defect leaves the raceway now and then.
        knots = np.arange(0, turns[-1] + 8, 8)
        strengths *= np.interp(turns, knots, rng.uniform(0.3, 1, len(knots)))
    return turns, strengths


def _load_zone(turns: np.ndarray) -> np.ndarray:
    """Stribeck's load distribution round a ball bearing, over a little preload."""
    return 0.2 + np.maximum(1 - (1 - np.cos(2 * np.pi * turns)) / 1.4, 0) ** 1.5


def _noise(run: _Run) -> np.ndarray:
    """Rolling noise, which rings the same resonances as a defect does, and the sensor's white noise."""
    rolling, sensor = run.rng.standard_normal((2, len(run.turns)), np.float32)
    return 0.6 * _unit_rms(run.ring(rolling)) + 0.8 * sensor


def _gear_mesh(run: _Run) -> np.ndarray:
    """Harmonics of the tooth-meshing frequency, modulated once a turn of each of the two wheels."""
    teeth, mating_teeth = run.rng.integers(17, 60, 2)
    modulation = 1 + 0.3 * run.tone(run.turns) + 0.2 * run.tone(run.turns * teeth / mating_teeth)
    return modulation * _harmonics(run, teeth * run.turns, range(1, 5))


def _unbalance(run: _Run) -> np.ndarray:
    """A turning force, which also loads and unloads the bearing and so modulates its rolling noise."""
    force = run.tone(run.turns)
    rolling = _unit_rms(run.ring(run.rng.standard_normal(len(force), np.float32)))
    return force + 0.15 * (1 + force) * rolling


def _mains_hum(run: _Run) -> np.ndarray:
    cycles = np.arange(len(run.turns)) * (run.rng.choice([50, 60]) / run.rate)
    return _harmonics(run, cycles, range(1, 14))


def _knocks(run: _Run) -> np.ndarray:
    count = run.rng.poisson(len(run.turns) / run.rate * run.rng.uniform(0.5, 10)) + 1
    return run.strike(run.rng.uniform(0, run.turns[-1], count), run.rng.lognormal(0, 0.7, count))


def _harmonics(run: _Run, cycles: np.ndarray, numbers: range) -> np.ndarray:
    """Those that a recorder's anti-alias filter would pass."""
    signal = np.zeros(len(cycles), np.float32)
    for number in numbers:
        if number * cycles[-1] < 0.45 * len(cycles):
            signal += run.rng.uniform(0.3, 1) / number * run.tone(number * cycles)
    return signal


def _unit_rms(signal: np.ndarray) -> np.ndarray:
    return signal / (np.sqrt(np.mean(signal**2)) or 1)


NUISANCES = {"gear mesh": _gear_mesh, "unbalance": _unbalance, "mains hum": _mains_hum, "knocks": _knocks}
