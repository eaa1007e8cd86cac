import jax
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bearingjax.features.rqa_bits import run_histogram


@given(st.integers(0, 2**16), st.sampled_from([0, 0.1, 0.5, 0.9, 0.97, 0.995, 1]))
def test_run_histogram(seed, density):
    columns = np.random.default_rng(seed).random((48, 128)) < density
    words = np.packbits(columns, axis=1, bitorder="little").view("<u4").T
    edges = np.flatnonzero(np.diff(np.pad(columns, ((0, 0), (1, 1))).ravel()))
    expected = np.bincount(edges[1::2] - edges[::2], minlength=129)
    np.testing.assert_array_equal(jax.jit(run_histogram)(words), expected)
