import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.signal

from bearingjax.features import envelope

POINTS = 8192
NOISE = np.random.default_rng(0).standard_normal(POINTS).astype(np.float32)


@jax.jit
def bands(block, length):
    spectrum = envelope.tapered_spectrum(block, length)
    return envelope.band_spectra(spectrum, length / len(block), 500)


@pytest.mark.parametrize("length", [1000, 1001])
def test_the_envelope_spectrum_equals_scipys(length):
    signals = np.random.default_rng(1).standard_normal((2, 3, length))
    squared = np.abs(scipy.signal.hilbert(signals - signals.mean(-1, keepdims=True))) ** 2
    expected = np.abs(np.fft.rfft(squared - squared.mean(-1, keepdims=True))) * 2 / length
    hz, amplitude = envelope.envelope_spectrum(signals + 5, 2000.0)
    np.testing.assert_allclose(hz, np.fft.rfftfreq(length, 1 / 2000), rtol=1e-5)
    np.testing.assert_allclose(amplitude, expected, atol=1e-5)


@pytest.mark.parametrize("length", [POINTS, 3000])
def test_depth_is_the_share_of_power_in_sharp_impacts_however_the_block_is_padded(length):
    block = np.where(np.arange(POINTS) < length, NOISE, 0)
    block[(np.arange(40) * length / 40).astype(int)] += np.sqrt(length / 40)  # as much power as the noise
    depth = np.asarray(bands(block, length).depth[:, 0])
    np.testing.assert_allclose(depth[[40, 80, 120]], 0.5, atol=0.07)
    assert depth[45:75].max() < 0.1


def test_kurtosis_is_highest_in_the_band_that_holds_the_impacts():
    impacts = np.zeros(POINTS)
    impacts[::400] = 100
    rung = scipy.signal.sosfilt(scipy.signal.butter(4, [0.78, 0.85], "band", output="sos"), impacts)
    eighths = bands(NOISE + rung, POINTS).kurtosis[7:15]
    assert eighths.argmax() == 6
    assert np.abs(eighths[:5]).max() < 0.4


def test_flattening_levels_a_resonance_and_only_removing_tones_lowers_a_tone():
    coloured = scipy.signal.lfilter([1], [1, -0.95], NOISE) + 2 * np.sin(np.pi / 2 * np.arange(POINTS))
    flat = envelope.flatten(envelope.tapered_spectrum(jnp.asarray(coloured), POINTS), 64)
    power = np.abs(flat) ** 2
    np.testing.assert_allclose(power.reshape(8, -1).mean(1), 1, atol=0.2)
    assert power[POINTS // 4] > 30
    np.testing.assert_allclose(np.abs(envelope.remove_tones(flat)), 1, atol=1e-3)


def test_calming_quietens_a_knock_and_leaves_the_rest():
    knocked = NOISE * np.where(np.abs(np.arange(POINTS) - 4000) < 30, 20, 1)
    spectrum = envelope.tapered_spectrum(jnp.asarray(knocked), POINTS)
    before, after = (np.abs(np.fft.ifft(each)) for each in (spectrum, envelope.calm(spectrum, 1.0, 100.0)))
    assert after.max() < 0.5 * before.max()
    np.testing.assert_allclose(after[500:1500], before[500:1500], rtol=1e-2, atol=1e-6)
