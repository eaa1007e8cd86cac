import dataclasses

import numpy as np
import pytest
import scipy.signal

from bearingjax import Record
from bearingjax.data.resampling import at_working_rate
from bearingjax.settings import Settings, changed
from bearingjax.training.corpus import featurize_all
from bearingjax.training.inputs import sampling_of


def sampling(kind, model, seconds, rate):
    return sampling_of(
        changed(Settings(), {"input.kind": kind, "model": model, "input.seconds": seconds}), rate
    )


def test_band_energies_do_not_tell_where_the_recorders_own_filter_lay():
    plain = Record(np.random.default_rng(0).standard_normal(12_000, np.float32), 12_000.0, "healthy")
    edge = scipy.signal.firwin(201, 0.84, window=("kaiser", 8))
    filtered = dataclasses.replace(plain, signal=np.convolve(plain.signal, edge, "same").astype(np.float32))
    energy = sampling("energy", "small_cnn", 0.5, plain.rate)
    groups = [
        (at_working_rate(r, r.rate).signal[None, 200 : 200 + energy.span], r) for r in (plain, filtered)
    ]
    np.testing.assert_allclose(*featurize_all(energy, groups), atol=0.02)


@pytest.mark.parametrize("rate", [12_000.0, 19_531.0, 44_100.0, 97_656.0])
def test_order_windows_have_only_small_prime_factors(rate):
    span = sampling("orders", "order_net", 1.08, rate).span
    assert 0.93 * 1.08 * rate < span <= round(1.08 * rate) and 30**20 % span == 0
