import jax
import numpy as np
import pytest
import scipy.signal

from bearingjax import InputError
from bearingjax.features import bands, hilbert

TIME = np.arange(1000)


def tone(fraction_of_nyquist):
    return np.cos(np.pi * fraction_of_nyquist * TIME)


@pytest.mark.parametrize("length", [200, 201])
def test_spectra_agree_with_scipy(length):
    signals = 3 + np.random.default_rng(length).normal(size=(2, length))
    density = scipy.signal.periodogram(signals, 12_000, "hann")[1]
    np.testing.assert_allclose(jax.jit(bands.power_spectrum)(signals, 12_000), density, 1e-3, 1e-9)
    powers = density[:, 1:].reshape(2, 10, 10).sum(-1) * 12_000 / length
    np.testing.assert_allclose(jax.jit(bands.band_powers)(signals), powers, 1e-4)
    np.testing.assert_allclose(jax.jit(hilbert.analytic)(signals), scipy.signal.hilbert(signals), atol=1e-5)


def test_frames_overlap_by_six_tenths():
    expected = np.lib.stride_tricks.sliding_window_view(TIME, 100)[::40]
    np.testing.assert_array_equal(bands.frames(TIME, 100), expected)


def test_band_pass_keeps_just_its_band():
    filtered = bands.band_pass(5 + tone(0.1) + tone(0.4) + tone(0.9), (0.3, 0.5))
    np.testing.assert_allclose(filtered, tone(0.4), atol=1e-5)


def test_envelope_of_a_modulated_tone():
    expected = np.zeros((10, 1000))
    expected[4] = 1 + 0.5 * tone(0.01)
    np.testing.assert_allclose(jax.jit(bands.envelopes)(expected[4] * tone(0.45)), expected, atol=1e-5)


@pytest.mark.parametrize("band", [(0.5, 0.2), (100, 2000), (-0.1, 0.2), (0.1,), (0.1001, 0.1002)])
def test_bad_band(band):
    with pytest.raises(InputError, match="band"):
        bands.band_pass(tone(0.1), band)


def test_bad_frames():
    with pytest.raises(InputError, match="does not fit"):
        bands.frames(TIME, 1001)
    with pytest.raises(InputError, match="at least 60"):
        bands.band_powers(TIME[:59])
