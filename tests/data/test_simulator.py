import dataclasses

import numpy as np
import pytest
import scipy.signal

from bearingjax.bearings import CATALOGUE, Bearing
from bearingjax.data.simulator import NUISANCES, fault_signal, random_machine, recording
from bearingjax.errors import InputError

RATE, RPM, SHAFT_HZ = 12_000, 1500, 25.0
BEARING = CATALOGUE["6205"]


def machine(bearing=BEARING, slip=0.0, **options):
    return dataclasses.replace(random_machine(np.random.default_rng(0), bearing, RATE, **options), slip=slip)


def record(machine, seconds=8, **options):
    return recording(np.random.default_rng(1), machine, RPM, RATE, seconds, **options)


def line(signal, hz):
    """The frequency and the height over the median of the envelope spectrum's peak within 1 Hz."""
    high = scipy.signal.sosfilt(scipy.signal.butter(4, 500, "high", fs=RATE, output="sos"), signal)
    grid, power = scipy.signal.periodogram(np.abs(scipy.signal.hilbert(high)) ** 2, RATE, "hann")
    near = np.abs(grid - hz) < 1
    return grid[near][power[near].argmax()], power[near].max() / np.median(power[np.abs(grid - hz) < 30])


@pytest.mark.parametrize("bearing", [BEARING, Bearing.from_geometry(13, 1, 6.1, 15)])
@pytest.mark.parametrize("part", Bearing._fields)
def test_lines_lie_where_the_geometry_puts_them(part, bearing):
    signal = record(machine(bearing, defects={part: 1.0}))
    for harmonic in (1, 2):
        expected = harmonic * getattr(bearing, part) * SHAFT_HZ
        hz, height = line(signal, expected)
        assert hz == pytest.approx(expected, abs=0.3)
        assert height > 50


@pytest.mark.parametrize(
    ("part", "spacing", "present"), [("inner", 1, True), ("ball", BEARING.cage, True), ("outer", 1, False)]
)
def test_only_turning_defects_have_sidebands(part, spacing, present):
    signal = record(machine(defects={part: 1.5}))
    for side in (-spacing, spacing):
        assert (line(signal, (getattr(BEARING, part) + side) * SHAFT_HZ)[1] > 20) == present


def test_slip_slows_the_outer_line_and_speeds_the_inner_one():
    signal = record(machine(slip=0.01, defects={"inner": 1.0, "outer": 1.0}))
    outer = 0.99 * BEARING.outer
    for order in (outer, 9 - outer):
        assert line(signal, order * SHAFT_HZ)[0] == pytest.approx(order * SHAFT_HZ, abs=0.2)


@pytest.mark.parametrize("nuisance", NUISANCES)
def test_a_nuisance_adds_its_power_and_no_fault_line(nuisance):
    quiet, noisy = record(machine()), record(machine(nuisances={nuisance: 2.0}))
    assert (noisy - quiet).std() == pytest.approx(2, rel=0.01)
    assert max(line(noisy, order * SHAFT_HZ)[1] for order in BEARING[:3]) < 20


def test_the_fault_signal_is_the_recordings_own_and_as_strong_as_its_severity():
    faulty = machine(defects={"outer": 0.7})
    alone = fault_signal(np.random.default_rng(1), faulty, RPM, RATE, 8)
    assert alone.std() == pytest.approx(0.7, rel=1e-3)
    assert (record(faulty) - alone).var() == pytest.approx(record(machine()).var(), rel=0.02)
    assert not fault_signal(np.random.default_rng(1), machine(), RPM, RATE, 1).any()


def test_drift_raises_the_speed_through_a_recording():
    first, last = np.split(record(machine(defects={"outer": 1.0}), drift=0.01), 2)
    hz = BEARING.outer * SHAFT_HZ
    assert line(last, hz)[0] - line(first, hz)[0] == pytest.approx(0.005 * hz, abs=0.3)


@pytest.mark.parametrize(
    ("options", "run", "message"),
    [
        ({"defects": {"iner": 1}}, (RPM, RATE, 1), "did you mean 'inner'"),
        ({"nuisances": {"rain": 1}}, (RPM, RATE, 1), "unknown nuisance"),
        ({}, (0, RATE, 1), "positive speed"),
        ({}, (RPM, RATE, float("nan")), "positive length"),
        ({}, (RPM, RATE, 1e-4), "too short"),
        ({}, (RPM, 200, 1), "too low"),
    ],
)
def test_bad_input_is_named(options, run, message):
    with pytest.raises(InputError, match=message):
        recording(np.random.default_rng(0), machine(**options), *run)
