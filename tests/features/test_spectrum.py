import numpy as np
from scipy import signal

from bearingjax.features.spectrum import BINS, signature


def test_the_shape_is_scipys_mean_log_spectrogram_at_any_gain():
    x = signal.lfilter([1], [1, -0.5, 0.6], np.random.default_rng(0).standard_normal(3000))
    power = signal.spectrogram(x - x.mean(), window=np.hanning(256), noverlap=192, detrend=False)[2]
    expected = np.log(power[1 : BINS + 1]).mean(axis=1)
    found = signature(np.float32([x, 1e4 * x + 3]))
    np.testing.assert_allclose(found[0, :BINS], expected - expected.mean(), atol=1e-3)
    np.testing.assert_allclose(found[0], found[1], atol=1e-3)


def test_a_flat_sample_gives_no_nan():
    assert np.isfinite(signature(np.ones((1, 1024), np.float32))).all()
