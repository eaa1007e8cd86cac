import itertools
import subprocess
import sys

import jax
import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st
from pyunicorn.timeseries import RecurrencePlot
from scipy.spatial.distance import cdist

from bearingjax import InputError, rqa, runtime
from bearingjax.features import rqa_counts, rqa_jobs
from bearingjax.features.rqa import MEASURES, recurrence_plot

SCIPY_NORMS = {"euclidean": "euclidean", "maximum": "chebyshev", "manhattan": "cityblock"}


def wander(seed, *shape):
    """Smooth enough for long lines; on a grid of 1/64, so that float32 makes no rounding error."""
    noise = np.random.default_rng(seed).normal(size=shape)
    return np.round(64 * (np.sin(0.2 * noise.cumsum(-1)) + 0.1 * noise)) / 64


def runs(rows):
    lengths = [len(list(run)) for row in rows for value, run in itertools.groupby(row.tolist()) if value]
    return np.array(lengths, int)


def plain_plot(signal, dim=3, delay=1, radius=0.7, norm="euclidean"):
    points = np.lib.stride_tricks.sliding_window_view(signal, (dim - 1) * delay + 1)[:, ::delay]
    return cdist(points, points, SCIPY_NORMS[norm]) < radius


def plain_rqa(signal, theiler=1, lmin=2, vmin=2, **options):
    plot = plain_plot(signal, **options)
    size = len(plot)
    diagonal = runs(plot.diagonal(lag) for lag in range(1 - size, size) if abs(lag) >= theiler)
    vertical = runs(plot)
    long, tall = diagonal[diagonal >= lmin], vertical[vertical >= vmin]
    shares = np.unique(long, return_counts=True)[1] / max(len(long), 1)
    lags = np.arange(max(theiler, 1), size - size // 10)
    return {
        "rr": plot.mean(),
        "det": long.sum() / max(diagonal.sum(), 1),
        "l": long.sum() / max(len(long), 1),
        "lmax": diagonal.max(initial=0),
        "entr": -np.sum(shares * np.log(shares)),
        "lam": tall.sum() / vertical.sum(),
        "tt": tall.sum() / max(len(tall), 1),
        "trend": np.polyfit(lags, [plot.diagonal(lag).mean() for lag in lags], 1)[0] if len(lags) > 1 else 0,
        "diagonal_lines": np.bincount(diagonal, minlength=size + 1),
        "vertical_lines": np.bincount(vertical, minlength=size + 1),
    }


def assert_measures(found, expected, rtol=1e-5):
    for name, value in expected.items():
        if getattr(found, name) is not None:
            np.testing.assert_allclose(getattr(found, name), value, rtol, atol=2e-8, err_msg=name)


def measures_of(found):
    return {name: getattr(found, name) for name in MEASURES}


def test_reference_values():
    steps = np.arange(300)
    found = rqa(np.sin(0.3 * steps) + 0.5 * np.sin(0.013 * steps**2), 3, 2, 0.5)
    expected = [0.041591, 0.286141, 4.129310, 35, 1.779895, 0.384193, 2.564103]
    assert_measures(found, dict(zip(MEASURES, expected)), rtol=2e-5)


def test_a_distance_equal_to_the_radius_is_no_recurrence():
    signal = [0, 1, 2, 1, 0, 1, 2, 3, 2, 1, 0, 0]
    assert rqa(signal, dim=1, radius=1).rr == pytest.approx(0.291667, abs=1e-6)
    whole = np.random.default_rng(0).integers(0, 6, 300)
    for radius in np.sqrt(np.arange(1, 30)):
        assert rqa(whole, radius=radius).rr == pytest.approx(plain_plot(whole, radius=radius).mean())


@pytest.mark.parametrize(("norm", "dim"), [("euclidean", 3), ("maximum", 1), ("manhattan", 7)])
@given(st.integers(0, 2**16), st.integers(257, 320), st.integers(1, 9), st.floats(0.1, 2))
def test_agrees_with_pyunicorn(norm, dim, seed, length, delay, radius):
    signal = np.random.default_rng(seed).normal(size=length).cumsum() / 3
    metric = norm.replace("maximum", "supremum")
    plot = RecurrencePlot(signal, metric=metric, dim=dim, tau=delay, threshold=radius, silence_level=3)
    diagonal = plot.determinism(), plot.average_diaglength(), plot.max_diaglength(), plot.diag_entropy()
    expected = plot.recurrence_rate(), *diagonal, plot.laminarity(), plot.trapping_time()
    found = rqa(signal, dim, delay, radius, norm=norm)
    np.testing.assert_allclose(found[:7], expected, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize(
    ("lengths", "options"),
    [
        ((4, 5, 33, 63, 64), {"dim": 1, "theiler": 0, "lmin": 1, "vmin": 1, "histograms": True}),
        ((191, 192), {"dim": 1, "theiler": 110, "lmin": 5, "vmin": 3}),
        ((9, 41, 128), {"dim": 2, "theiler": 7, "lmin": 33, "vmin": 40}),
    ],
)
@pytest.mark.parametrize("radius", [0.2, 1.1, 9])
def test_agrees_with_numpy(lengths, options, radius):
    plain_options = {name: value for name, value in options.items() if name != "histograms"}
    for length in lengths:
        signal = wander(length, length)
        expected = plain_rqa(signal, radius=radius, **plain_options)
        assert_measures(rqa(signal, radius=radius, **options), expected)


def test_a_window_in_many_tiles_and_shared_between_cores(monkeypatch):
    monkeypatch.setattr(rqa_counts, "tile_words", lambda: 1)
    monkeypatch.setattr(rqa_jobs, "_CPU_JOB_CELLS", 1)
    monkeypatch.setattr(runtime, "cores", lambda: 4)
    signals = wander(1, 2, 571)
    found = rqa(signals, theiler=3, vmin=4, histograms=True)
    for index, signal in enumerate(signals):
        one = jax.tree.map(lambda leaf, index=index: leaf[index], found)
        assert_measures(one, plain_rqa(signal, theiler=3, vmin=4))


def test_the_accelerator_layout_gives_the_same(monkeypatch):
    monkeypatch.setattr(rqa_jobs.runtime, "on_cpu", lambda: False)
    signals = wander(2, 3, 90)
    expected = [plain_rqa(signal, lmin=3) for signal in signals]
    assert_measures(rqa(signals, lmin=3), {name: [one[name] for one in expected] for name in MEASURES})


def test_a_batch_keeps_its_shape_and_may_have_a_radius_a_window():
    windows, radii = wander(3, 2, 151, 300), np.linspace(0.2, 1, 302).reshape(2, 151)
    found = rqa(windows, radius=radii)
    assert found.det.shape == (2, 151)
    for index in [(0, 0), (1, 0), (1, 150)]:
        assert found.det[index] == rqa(windows[index], radius=radii[index]).det


def test_under_jit_a_bad_window_is_nan_and_spoils_no_other():
    windows = wander(4, 3, 300)
    windows[1, 17] = np.nan
    with jax.numpy_rank_promotion("raise"), jax.enable_x64():
        found = jax.jit(lambda windows, radius: rqa(windows, radius=radius))(windows, 0.5)
    assert all(np.isnan(value[1]) for value in measures_of(found).values())
    assert_measures(rqa(windows[::2], radius=0.5), {k: v[::2] for k, v in measures_of(found).items()})


def test_a_relative_radius_ignores_the_gain():
    signal = wander(5, 300)
    expected = plain_rqa(signal, radius=0.7 * signal.std())
    for gain in (1, 1e-30, 1e30):
        found = rqa(gain * signal, relative=True)
        assert_measures(found, expected)
        assert found.radius == pytest.approx(0.7 * gain * signal.std(), rel=1e-5, abs=0)
    assert rqa(np.full(300, 0.1), relative=True).rr == 1


def test_a_target_rate_gets_the_smallest_radius_that_reaches_it():
    windows, targets = np.random.default_rng(6).normal(size=(4, 300)), np.array([0.01, 0.1, 0.5, 1])
    found = rqa(windows, target_rr=targets)
    np.testing.assert_allclose(found.rr, targets, atol=3 / 298**2)
    assert (found.rr >= targets.astype(np.float32)).all()
    assert (rqa(windows, radius=np.nextafter(found.radius, 0)).rr < targets).all()


def test_constant_window():
    found = rqa(np.full(300, 3.0))
    assert (found.rr, found.lam, found.tt, found.lmax, found.trend) == pytest.approx((1, 1, 298, 297, 0))
    assert_measures(found, plain_rqa(np.full(300, 3.0)))


def test_pure_tone():
    tone = np.sin(2 * np.pi * np.arange(300) / 25)
    found = rqa(tone, radius=0.01)
    assert (found.det, found.lmax) == (1, 298 - 25)
    assert_measures(found, plain_rqa(tone, radius=0.01))


@pytest.mark.parametrize("offset", [np.float32(4096), 1e12, -1e12])
def test_large_offset(offset):
    signal = wander(7, 300)
    assert_measures(rqa(signal.astype(type(offset)) + offset), plain_rqa(signal))


def test_no_recurrences_but_the_main_diagonal():
    assert_measures(rqa(np.arange(300)), dict.fromkeys(MEASURES, 0) | {"rr": 1 / 298})


def test_recurrence_plot():
    signals = wander(8, 2, 77)
    plots = recurrence_plot(signals, 2, 3, 0.4, norm="manhattan")
    assert plots.dtype == bool
    np.testing.assert_array_equal(plots, [plain_plot(signal, 2, 3, 0.4, "manhattan") for signal in signals])


@pytest.mark.parametrize(
    ("windows", "options", "cause"),
    [
        ([0, 1, np.nan, 3, 4], {}, "NaN"),
        ([0, 1, np.inf, 3, 4], {}, "infinity"),
        (np.zeros(7), {"dim": 3, "delay": 3}, "7 samples is too short.*at least 8"),
        (np.zeros((0, 9)), {}, "shape"),
        (1.0, {}, "shape"),
        ([[1, 2, 3], [1, 2]], {}, "same length"),
        (np.zeros(9, complex), {}, "real numbers"),
        (["a", "b"], {}, "real numbers"),
        (np.zeros(9), {"dim": 0}, "dim"),
        (np.zeros(9), {"delay": 1.5}, "delay"),
        (np.zeros(9), {"theiler": -1}, "theiler"),
        (np.zeros(9), {"vmin": 0}, "vmin"),
        (np.zeros(9), {"radius": 0}, "radius"),
        (np.zeros(9), {"radius": np.nan}, "radius"),
        (np.zeros((2, 9)), {"radius": [1, 2, 3]}, "one for each window"),
        (np.zeros(9), {"target_rr": 5}, "target_rr"),
        (np.zeros(9), {"target_rr": 0.1, "relative": True}, "not both"),
        (np.zeros(9), {"norm": "euclidian"}, "did you mean 'euclidean'"),
    ],
)
def test_bad_input(windows, options, cause):
    with pytest.raises(InputError, match=cause):
        rqa(windows, **options)


def test_a_real_window(real_data):
    signal = scipy.io.loadmat(real_data / "cwru" / "105.mat")["X105_DE_time"].ravel()[:300]
    assert_measures(rqa(signal, radius=0.2), plain_rqa(signal, radius=0.2))


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux gives it")
def test_a_whole_record_overflows_neither_memory_nor_counts():
    script = """
import re, pathlib, numpy as np, bearingjax
found = bearingjax.rqa(np.arange(120_000) // 60_000, dim=1, radius=0.5)
kilobytes = re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]
print(found.rr, found.lmax, found.tt, kilobytes)
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    *measures, kilobytes = map(float, printed.split())
    assert measures == pytest.approx([0.5, 59_999, 60_000], rel=1e-4)  # of 7.2 billion recurrences
    assert kilobytes < 2e6
