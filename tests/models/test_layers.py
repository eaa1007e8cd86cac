"""Each path of the layers against Flax's own, in outputs and in gradients."""

import contextlib

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from bearingjax import runtime
from bearingjax.models import layers

KEY = jax.random.key(0)


@pytest.fixture(params=["cpu", "accelerator", "plain"], autouse=True)
def path(request, monkeypatch, optimized):
    monkeypatch.setattr(runtime, "on_cpu", lambda: request.param != "accelerator")
    with layers.plain_layers() if request.param == "plain" else contextlib.nullcontext():
        yield


def noise(*shape):
    return np.random.default_rng(len(shape)).standard_normal(shape, np.float32)


def flipped(x):
    """Between Flax's [batch, *space, channels] and ours."""
    return jnp.swapaxes(x, 0, -1)


@pytest.mark.parametrize(
    ("kernel", "space"),
    [
        ((3,), (11,)),
        ((3,), (48,)),
        ((3,), (51,)),
        ((4,), (6,)),
        ((3, 3), (5, 7)),
        ((4, 2), (3, 4)),
        ((1, 1), (3, 3)),
        ((5, 5), (1, 1)),
    ],
)
def test_conv(assert_same, kernel, space):
    channels = 16 if space[0] >= 48 else 3  # wide and long enough for Winograd's form
    x, theirs = noise(2, *space, channels), nn.Conv(channels + 2, kernel)
    ours = layers.Conv(channels + 2, kernel, use_bias=True)
    assert_same(lambda v, x: flipped(ours.apply(v, flipped(x))), theirs.apply, theirs.init(KEY, x), x)


@pytest.mark.parametrize(
    ("shape", "size", "stride"),
    [
        ((256,), 64, 8),
        ((3, 131), 64, 8),
        ((17,), 64, 8),
        ((2, 200), 64, 16),
        ((200,), 64, 40),
        ((2, 47), 3, 8),
    ],
)
def test_wide_conv(assert_same, shape, size, stride):
    def channels_last(x):
        return x.reshape(3, -1, shape[-1]).swapaxes(1, 2)

    x, theirs = noise(3, *shape), nn.Conv(4, (size,), strides=stride, use_bias=False)
    ours = layers.WideConv(4, size, stride)
    assert_same(
        lambda v, x: flipped(ours.apply(v, x)),
        lambda v, x: theirs.apply(v, channels_last(x)),
        theirs.init(KEY, channels_last(x)),
        x,
    )


@pytest.mark.parametrize("train", [True, False])
def test_batch_norm(assert_same, train):
    x, theirs = 2 * noise(4, 9, 3) + 1, nn.BatchNorm(not train, momentum=0.9)
    variables = jax.tree.map(lambda leaf: leaf + np.float32([0.1, 0.2, 0.3]), theirs.init(KEY, x))

    def with_statistics(y, updated):
        return jnp.concatenate([y.ravel(), *jax.tree.leaves(updated)])

    def ours(v, x):
        y, updated = layers.BatchNorm().apply(v, flipped(x), train, mutable="batch_stats")
        return with_statistics(flipped(y), updated)

    assert_same(ours, lambda v, x: with_statistics(*theirs.apply(v, x, mutable="batch_stats")), variables, x)


@pytest.mark.parametrize("space", [(8,), (7,), (1,), (6, 5)])
def test_batch_norm_with_pooling(assert_same, space):
    x, two, theirs = noise(2, *space, 3), (2,) * len(space), nn.BatchNorm(False)
    variables = jax.tree.map(
        lambda leaf: leaf - np.float32([0.1, 2, 0.3]), theirs.init(KEY, x)
    )  # a scale of -1
    ours = layers.BatchNorm(pool=True)
    assert_same(
        lambda v, x: flipped(ours.apply(v, flipped(x), True, mutable="batch_stats")[0]),
        lambda v, x: nn.max_pool(theirs.apply(v, x, mutable="batch_stats")[0], two, two, "SAME"),
        variables,
        x,
    )


@pytest.mark.parametrize("steps", [1, 5, 9])  # the longest runs in a compiled loop
def test_bilstm(assert_same, steps):
    x, ours = noise(3, steps, 6), layers.MeanBiLstm(4)
    variables = jax.tree.map(lambda leaf: leaf + 0.1 * noise(*leaf.shape), ours.init(KEY, flipped(x)))

    def theirs(variables, x):
        means = []
        for kernel, bias, reverse in zip(
            variables["params"]["kernel"], variables["params"]["bias"], (False, True)
        ):
            cell = {}
            for gate, weights, offset in zip("ifgo", jnp.split(kernel, 4, axis=1), jnp.split(bias, 4)):
                cell |= {
                    f"i{gate}": {"kernel": weights[:6]},
                    f"h{gate}": {"kernel": weights[6:], "bias": offset},
                }
            means.append(
                nn.RNN(nn.LSTMCell(4), reverse=reverse).apply({"params": {"cell": cell}}, x).mean(axis=1)
            )
        return jnp.concatenate(means, axis=-1)

    assert_same(lambda v, x: ours.apply(v, flipped(x)), theirs, variables, x)
