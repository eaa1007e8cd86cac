import dataclasses

import jax
import numpy as np
import pytest
import scipy.signal
import scipy.stats

import bearingjax
from bearingjax import InputError, Record, runtime
from bearingjax.bearings import CATALOGUE
from bearingjax.data.resampling import at_working_rate
from bearingjax.data.splits import Segment
from bearingjax.deploy.ensemble import MARGIN, features_of
from bearingjax.features.networks import KINDS, band_networks
from bearingjax.inputs.bundled import BUNDLED
from bearingjax.inputs.input import Input, kinematics_of
from bearingjax.inputs.matrices import frame_of
from bearingjax.inputs.registry import input_of, make_input
from bearingjax.settings import Settings, changed
from bearingjax.training import corpus
from bearingjax.training.corpus import Corpus, from_pool_order

NOISE = np.random.default_rng(0).standard_normal((3, 12_000), np.float32)
KINEMATICS = np.tile(kinematics_of(1800, CATALOGUE["6205"]), (3, 1))


def input_for(kind, seconds, rate=12_000.0, channels=1):
    model = "wdcnn" if kind == "waveform" else "linear"
    settings = changed(Settings(), {"input.kind": kind, "model": model, "input.seconds": seconds})
    return input_of(settings, rate, channels)


def test_band_energies_do_not_tell_where_the_recorders_own_filter_lay():
    plain = Record(NOISE[0], 12_000.0)
    edge = scipy.signal.firwin(201, 0.84, window=("kaiser", 8))
    filtered = dataclasses.replace(plain, signal=np.convolve(plain.signal, edge, "same").astype(np.float32))
    energy = input_for("energy", 0.5)
    windows = np.stack(
        [at_working_rate(r, r.rate).signal[200 : 200 + energy.points] for r in (plain, filtered)]
    )
    np.testing.assert_allclose(*energy.features(windows, KINEMATICS[:2]), atol=0.02)


@pytest.mark.parametrize("rate", [12_000.0, 19_531.0, 44_100.0, 97_656.0])
def test_order_windows_have_only_small_prime_factors(rate):
    points = input_for("orders", 1.08, rate).points
    assert 0.93 * 1.08 * rate < points <= round(1.08 * rate) and 30**20 % points == 0


def test_the_spectrogram_is_scipys():
    windows = scipy.stats.zscore(NOISE[:, :720], axis=1)
    power = scipy.signal.spectrogram(windows, 2, "hann", 128, 64, detrend=False)[2][:, 1:50].swapaxes(1, 2)
    found = input_for("stft", 0.06).features(5 * windows + 1, KINEMATICS)
    np.testing.assert_allclose(np.exp(found), power + 1e-4, rtol=1e-3, atol=1e-4)


def test_phase_synchronisation_is_the_upper_half_of_each_frames_network():
    plv = input_for("plv", 0.1)
    networks = np.asarray(band_networks(NOISE[:, : plv.points], frame_of(plv.points), "plv", top=0.78))
    found = np.asarray(plv.features(NOISE[:, : plv.points], KINEMATICS))
    assert found.shape == (3, 9, 45)
    np.testing.assert_allclose(found[..., :9], networks[..., 0, 1:], atol=1e-5)


@pytest.mark.parametrize("kind", ["waveform", "stft", "energy", "spectrum"])
def test_training_and_diagnosis_read_each_of_several_channels_as_they_read_one(kind):
    several, one = (input_for(kind, 0.1, channels=channels) for channels in (3, 1))
    corpus = Corpus([at_working_rate(Record(NOISE * [[1], [50], [0.1]], 12_000.0), 12_000.0)], "ab", several)
    start = 8 * several.hop * (100 if several.is_waveform else 1)
    window_range = corpus.window_range(Segment(0, start, 12_000), 1)
    trained_on = several.normalize(from_pool_order(several, corpus.read(window_range.starts()[:1])))
    raw = NOISE[:, start - MARGIN // 2 :][:, : several.points + MARGIN]
    assert trained_on.shape == (1, *several.shape)
    for input, windows in [(several, raw[None]), (one, raw)]:
        diagnosed = input.normalize(features_of(input, windows, KINEMATICS[: len(windows)]))
        np.testing.assert_allclose(np.reshape(diagnosed, trained_on.shape), trained_on, atol=0.05)


@pytest.mark.parametrize("physical", [False, True])
def test_a_numpy_input_sees_the_level_only_if_it_asks(physical):
    name = f"level-{physical}"
    bearingjax.register_input(name, lambda x: np.std(np.asarray(x), axis=1, keepdims=True), physical=physical)
    input = make_input(name, 12_000.0, 4000)
    record = at_working_rate(
        Record(3 * np.sin(0.1 * np.arange(12_000, dtype=np.float32)), 12_000.0), 12_000.0, physical
    )
    assert not input.traceable and input.shape == (1,)
    np.testing.assert_allclose(
        Corpus([record], "ab", input).values[0], 3 / 2**0.5 if physical else 1, rtol=0.01
    )


@pytest.mark.parametrize(
    ("compute", "cause"),
    [
        (lambda x: x.mean(), r"gave float32 \[\]"),
        (np.fft.rfft, "complex"),
        (lambda x: x.missing, "AttributeError"),
    ],
)
def test_a_mistake_in_an_input_is_named(compute, cause):
    bearingjax.register_input("wrong", compute, overwrite=True)
    with pytest.raises(InputError, match=rf"input 'wrong' must map windows \[batch, 100\].*{cause}"):
        _ = make_input("wrong", 1000.0, 100).shape


def test_every_kind_of_matrix_is_an_input():
    assert set(KINDS) <= set(BUNDLED)


@pytest.mark.parametrize("kind", ["orders", "combs"])
def test_a_large_job_runs_in_other_processes_and_gives_the_same_features(kind, monkeypatch):
    input = Input(kind, BUNDLED[kind], 8000, 2048, channels=2)
    windows = np.random.default_rng(0).standard_normal((5, 2, 2048), np.float32)
    groups = [(windows, kinematics_of(1733, CATALOGUE["6205"]))]
    here = corpus.featurize_all(input, groups)
    monkeypatch.setattr(corpus, "_WINDOWS_WORTH_A_PROCESS", 1)
    monkeypatch.setattr(runtime, "cores", lambda: 2)
    monkeypatch.setattr("bearingjax.inputs.input._compute", None)  # so that this process cannot do the work
    np.testing.assert_array_equal(corpus.featurize_all(input, groups), here)


@pytest.mark.parametrize("kind", ["spectrum", "orders"])
def test_jax_gives_numpys_features_but_for_near_ties(kind):
    input = Input(kind, BUNDLED[kind], 8000, 2048, channels=2)
    windows = np.random.default_rng(0).standard_normal((3, 2, 2048), np.float32)
    by_numpy, compiled = (input.features(x, KINEMATICS) for x in (windows, jax.device_put(windows)))
    assert isinstance(by_numpy, np.ndarray) and isinstance(compiled, jax.Array)
    assert np.mean(np.abs(compiled - by_numpy) < 1e-3) > 0.995
