import dataclasses

import numpy as np
import pytest
import scipy.signal
import scipy.stats
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.distance import cdist

from bearingjax import InputError
from bearingjax.features.networks import (
    EDGES,
    band_networks,
    describe,
    feature_matrices,
    node_strength,
    sample_length,
)
from bearingjax.results import NetworkExhibit

FRAME, HOP, LENGTH = 200, 80, 840
SAMPLES = np.random.default_rng(0).normal(size=(3, LENGTH))
STEPS = np.arange(LENGTH)
# Constant, silent, and a tone that leaves nine bands empty.
FLAT = np.stack([np.full(LENGTH, 0.1), np.zeros(LENGTH), np.sin(0.25 * np.pi * STEPS)])


def test_sample_length():
    assert sample_length(FRAME) == LENGTH
    assert sample_length(1024) == 1024 + 8 * 410


def test_matrices_agree_with_scipy():
    frames = sliding_window_view(scipy.stats.zscore(SAMPLES, -1), FRAME, -1)[:, ::HOP]
    density = scipy.signal.periodogram(frames, window="hann")[1][..., 1:].reshape(3, 9, 10, 10)
    energy = np.log10(density[:, :8].sum(-1) / FRAME)
    network = scipy.stats.pearsonr(density[:, :-1] ** 0.5, density[:, 1:] ** 0.5, axis=-1).statistic
    rate = np.zeros((3, 8, 1))
    for index in np.ndindex(3, 8):
        points = sliding_window_view(frames[index], 3)
        rate[index] = np.mean(cdist(points, points) < 0.7 * frames[index].std())
    kinds = {
        "energy": [energy],
        "recurrence": [energy, rate],
        "network": [network],
        "coupled": [energy, rate, network],
    }
    for kind, columns in kinds.items():
        expected = np.concatenate(columns, -1)
        np.testing.assert_allclose(feature_matrices(SAMPLES, kind, FRAME), expected, atol=1e-4)
    everything = feature_matrices(SAMPLES, "recurrence_all", FRAME)
    assert everything.shape == (3, 8, 18)
    np.testing.assert_allclose(everything[..., :11], np.concatenate([energy, rate], -1), atol=1e-4)


@pytest.mark.parametrize("kind", ["coupled", "recurrence_all"])
def test_gain_and_offset_do_not_matter_and_flat_samples_are_finite(kind):
    expected = feature_matrices(SAMPLES, kind, FRAME)
    for changed in (1e-25 * SAMPLES, 1e25 * SAMPLES, SAMPLES + 1e7):
        np.testing.assert_allclose(feature_matrices(changed, kind, FRAME), expected, atol=1e-3)
    assert np.isfinite(feature_matrices(FLAT, kind, FRAME)).all()


def test_band_pass_empties_the_other_bands():
    energy = feature_matrices(SAMPLES, "energy", FRAME, band=(0.4, 0.6))
    assert energy[..., [4, 5]].min() > -1.5
    assert energy[..., [0, 1, 2, 7, 8, 9]].max() < -4


def plain_edge(edge, first, second):
    if edge == "pearson":
        return scipy.stats.pearsonr(first, second).statistic
    cross = scipy.signal.hilbert(first - first.mean()) * scipy.signal.hilbert(second - second.mean()).conj()
    if edge == "plv":
        return abs(np.exp(1j * np.angle(cross)).mean())
    return abs(cross.imag.mean()) / abs(cross.imag).mean()


@pytest.mark.parametrize("edge", EDGES)
def test_networks_agree_with_scipy(edge):
    spectrum = np.fft.rfft(SAMPLES[1])
    band_of = (np.arange(len(spectrum)) - 1) // 42
    envelopes = abs(scipy.signal.hilbert([np.fft.irfft(spectrum * (band_of == band)) for band in range(10)]))
    nodes = envelopes[:, 2 * HOP :][:, :FRAME]
    expected = np.zeros((10, 10))
    for first, second in zip(*np.nonzero(1 - np.eye(10))):
        expected[first, second] = plain_edge(edge, nodes[first], nodes[second])
    networks = band_networks(SAMPLES, FRAME, edge)
    assert networks.shape == (3, 9, 10, 10)
    np.testing.assert_allclose(networks[1, 2], expected, atol=1e-4)
    np.testing.assert_allclose(node_strength(networks)[1, 2], abs(expected).sum(1), atol=1e-3)


@pytest.mark.parametrize("edge", EDGES)
def test_flat_bands_have_no_edges(edge):
    np.testing.assert_array_equal(band_networks(FLAT, FRAME, edge), 0)


@pytest.mark.parametrize(("lag", "expected"), [(0, [1, 1, 0]), (np.pi / 2, [0, 1, 1])])
def test_two_bands_with_one_modulation(lag, expected):
    def modulated(carrier, lag):
        return (1 + 0.5 * np.cos(np.pi * STEPS / 20 + lag)) * np.cos(np.pi * carrier * STEPS)

    signals = np.tile(modulated(1 / 6, 0) + modulated(2 / 3, lag), (3, 1))
    edges = [band_networks(signals, FRAME, edge)[0, 4, 1, 6] for edge in EDGES]
    np.testing.assert_allclose(edges, expected, atol=0.05)


def test_describe_fills_an_exhibit():
    exhibit = NetworkExhibit(classes=list("abc"), **describe(SAMPLES, 1000, FRAME))
    times = len(exhibit.strength_seconds)
    assert [np.shape(value) for value in dataclasses.astuple(exhibit)[1:]] == [
        *[(101,), (3, 101), (3, 254, 254), (3, 8, 10), (3, 8, 11), (3, 8, 10)],
        *[(10,), (3, 10, 10), (times,), (3, times, 10)],
    ]
    hertz, density = scipy.signal.welch(SAMPLES, 1000, nperseg=FRAME, noverlap=FRAME - HOP)
    np.testing.assert_allclose(exhibit.spectrum_hz, hertz)
    np.testing.assert_allclose(exhibit.spectra, density, rtol=1e-3)
    np.testing.assert_allclose(exhibit.band_hz, 27.5 + 50 * np.arange(10))
    assert 0 < exhibit.strength_seconds[0] < exhibit.strength_seconds[-1] < LENGTH / 1000


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: feature_matrices(SAMPLES, "networks", FRAME), "did you mean 'network'"),
        (lambda: feature_matrices(SAMPLES[:, 1:], "energy", FRAME), "840 points, not 839"),
        (lambda: feature_matrices(SAMPLES * np.nan, "energy", FRAME), "NaN"),
        (lambda: feature_matrices(SAMPLES, "energy", FRAME, (500, 2000)), "fractions of Nyquist"),
        (lambda: sample_length(16), "at least 60"),
        (lambda: band_networks(SAMPLES, FRAME, "granger"), "unknown edge"),
        (lambda: band_networks(SAMPLES, 1000), "does not fit"),
        (lambda: describe(SAMPLES, 0, FRAME), "sampling rate"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
