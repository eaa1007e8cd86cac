"""`fast_apply` against `model.apply`, on Flax's own layers, in outputs and in gradients."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from bearingjax import runtime
from bearingjax.models.fast import fast_apply, plain_layers
from bearingjax.models.fast.stock import channel_maps

KEY = jax.random.key(0)
SLOW_OPERATIONS = ("stablehlo.convolution", "select_and_scatter")


class Calling(nn.Module):
    function: object

    @nn.compact
    def __call__(self, x):
        return self.function(x)


def noise(*shape):
    return np.random.default_rng(len(shape)).standard_normal(shape, np.float32)


def variables_for(model, x):
    """Random, of about the size that an initialiser gives, and with no compilation."""
    shapes = jax.eval_shape(model.init, KEY, x)
    return jax.tree.map(lambda leaf: noise(*leaf.shape) / int(np.prod(leaf.shape[:-1])) ** 0.5, shapes)


def slow_operations(model, x):
    gradient = jax.grad(lambda v, x: fast_apply(model, v, x, mutable=True)[0].sum().real, argnums=(0, 1))
    program = jax.jit(gradient).lower(variables_for(model, x), x).as_text()
    return [name for name in SLOW_OPERATIONS if name in program]


@pytest.fixture(scope="session")
def check(assert_same):
    def run(model, x, **options):
        assert_same(
            lambda v, x: fast_apply(model, v, x, **options),
            lambda v, x: model.apply(v, x, **options),
            variables_for(model, x),
            x,
            tolerance=3e-4,
        )

    return run


@st.composite
def geometries(draw, paddings):
    """An input's spatial shape, and a window's sizes, strides, dilations and padding."""
    rank = draw(st.integers(1, 2))

    def each_axis(strategy):
        return tuple(draw(strategy) for _ in range(rank))

    def mostly_one():
        return each_axis(st.sampled_from([1, 1, 2, 3]))

    edges = each_axis(st.tuples(st.integers(0, 4), st.integers(0, 4)))
    padding = draw(st.sampled_from([edges, *paddings]))
    assume(padding != "CAUSAL" or rank == 1)
    space = each_axis(st.integers(13, 18))
    return space, each_axis(st.integers(1, 5)), mostly_one(), mostly_one(), padding


@settings(max_examples=12)
@given(
    geometries(["SAME", "VALID", "CIRCULAR", "REFLECT", "CAUSAL"]),
    st.sampled_from([(1, 4), (3, 1), (1, 1), (8, 3), (16, 16)]),
    st.integers(1, 3),
)
@example(((14,), (3,), (1,), (1,), "SAME"), (16, 17), 1)  # Winograd's
@example(((5, 7), (3, 3), (1, 1), (1, 1), "VALID"), (16, 16), 2)  # the same along both axes, in groups
@example(((131,), (64,), (8,), (1,), "SAME"), (1, 4), 1)  # bands for one channel
@example(((90,), (17,), (1,), (1,), [(-2, 9)]), (8, 3), 1)  # bands for a long kernel, with cropping
@example(((150,), (9,), (2,), (1,), "SAME"), (16, 16), 1)  # bands of three taps, then Winograd's
@example(((31, 30), (5, 4), (1, 1), (1, 1), "SAME"), (16, 16), 1)  # the same along both axes
@example(((9, 8), (3, 2), (2, 1), (1, 2), "SAME"), (1, 1), 5)  # depthwise
@example(((4, 5, 3), (3, 2, 2), (1, 2, 1), (1, 1, 1), "SAME"), (2, 3), 1)
def test_conv(check, geometry, widths, groups):
    (space, size, strides, dilation, padding), (channels, features) = geometry, widths
    model = nn.Conv(
        features * groups, size, strides, padding, kernel_dilation=dilation, feature_group_count=groups
    )
    check(model, noise(2, *space, channels * groups))


@settings(max_examples=6)
@given(geometries(["SAME", "VALID", "CIRCULAR"]), st.sampled_from([1, 8]), st.booleans())
@example(((6,), (4,), (2,), (1,), "SAME"), 16, False)
@example(((5, 4), (3, 2), (2, 3), (2, 1), "VALID"), 8, True)
def test_transposed_conv(check, geometry, channels, transpose_kernel):
    space, size, strides, dilation, padding = geometry
    model = nn.ConvTranspose(8, size, strides, padding, dilation, transpose_kernel=transpose_kernel)
    check(model, noise(2, *space, channels))


def test_a_convolution_from_lax_in_another_layout_with_every_kind_of_step(assert_same):
    def convolve(x, padding=((3, 1), (-1, 2)), gaps=(3, 2)):
        layouts = ("NCHW", "OIHW", "CWNH")
        return jax.lax.conv_general_dilated(x, noise(6, 1, 3, 2), (2, 1), padding, gaps, (1, 2), layouts, 6)

    def padded_by_hand(x):  # XLA's own gradient can be wrong with groups, gaps and cropping at once
        return convolve(jax.lax.pad(x, 0.0, [(0, 0, 0), (0, 0, 0), (3, 1, 2), (-1, 2, 1)]), "VALID", None)

    assert_same(lambda x: fast_apply(Calling(convolve), {}, x), padded_by_hand, noise(2, 6, 5, 4))


@settings(max_examples=8)
@given(geometries(["SAME", "VALID"]))
@example(((9,), (2,), (2,), (1,), "VALID"))
@example(((8, 7), (3, 3), (2, 2), (1, 1), "SAME"))
def test_max_pool_with_ties(check, geometry):
    space, size, strides, _, padding = geometry
    assume(isinstance(padding, str) or all(max(edges) < taps for edges, taps in zip(padding, size)))
    check(Calling(lambda x: nn.max_pool(x, size, strides, padding)), noise(2, *space, 3).round())


class Mixed(nn.Module):
    """Every rewritten layer, beside some that are not, with a collection and a random stream."""

    @nn.compact
    def __call__(self, x):
        x = nn.BatchNorm(False)(nn.remat(nn.Conv)(4, 3)(x))
        x = nn.Dropout(0.5, deterministic=not self.has_rng("dropout"))(nn.max_pool(x, (2,), (2,)))
        x = nn.jit(nn.Conv)(4, 2)(x)
        x += nn.MultiHeadDotProductAttention(2)(x)
        return nn.RNN(nn.ConvLSTMCell(2, (3,)))(nn.Dense(9)(x).reshape(len(x), 2, -1, 9))


def test_a_whole_model_with_its_collections_and_random_streams(check):
    check(Mixed(), noise(32, 32, 2), mutable=["batch_stats"], rngs={"dropout": KEY})


@pytest.mark.parametrize("cell", [nn.OptimizedLSTMCell, nn.GRUCell])
def test_a_recurrent_layer_keeps_less_for_its_gradient_and_gives_the_same(cell, check):
    model, x = Calling(lambda x: nn.RNN(cell(8), reverse=True)(x)), noise(3, 7, 4)
    check(model, x)

    def kept(apply):
        _, backward = jax.eval_shape(
            lambda v: jax.vjp(lambda v: apply(model, v, x), v), variables_for(model, x)
        )
        return sum(leaf.size for leaf in jax.tree.leaves(backward))

    assert kept(fast_apply) < kept(Calling.apply)


def test_layers_are_replaced_inside_jit_remat_and_scan_too():
    model, x = Mixed(), noise(2, 8, 2)
    assert slow_operations(model, x) == []
    with plain_layers():
        assert slow_operations(model, x) == list(SLOW_OPERATIONS)


def test_it_runs_under_vmap_and_gives_second_derivatives(assert_same):
    model, x = Calling(lambda x: nn.max_pool(jnp.tanh(nn.Conv(3, 3)(x)), (2,), (2,))), noise(3, 2, 8, 2)

    def slopes(apply):
        return lambda v, x: jax.vmap(jax.grad(lambda x: apply(model, v, x).sum()))(x)

    assert_same(slopes(fast_apply), slopes(Calling.apply), variables_for(model, x[0]), x)


def test_bfloat16_is_no_coarser_than_flaxs_own():
    x = noise(4, 20, 16)
    exact, model = nn.Conv(16, 3), nn.Conv(16, 3, dtype="bfloat16")
    variables = variables_for(model, x)
    ours = jax.jit(lambda: fast_apply(model, variables, x))()
    errors = [np.std(np.float32(y) - exact.apply(variables, x)) for y in (ours, model.apply(variables, x))]
    assert ours.dtype == "bfloat16" and errors[0] < 1.2 * errors[1]


@pytest.mark.parametrize(
    "function",
    [
        lambda x: nn.Conv(2, 3)(x * 1j),
        lambda x: nn.max_pool(x, (70,)),
        lambda x: jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, (1, 1, 2), (1, 1, 2), "VALID"),
    ],
    ids=["complex", "long pool", "pool over channels"],
)
def test_anything_unusual_stays_as_written(function):
    assert slow_operations(Calling(function), noise(2, 80, 2))


def test_a_symbolic_batch_stays_as_written():
    model, shape = nn.Conv(2, 3), jax.export.symbolic_shape("batch, 8, 2")
    variables = variables_for(model, noise(2, 8, 2))
    program = jax.make_jaxpr(lambda x: fast_apply(model, variables, x))(
        jax.ShapeDtypeStruct(shape, "float32")
    )
    assert "conv_general_dilated" in str(program)


def test_explicitly_sharded_rows_stay_as_written():
    model, x = nn.Dense(2), noise(2, 512, 3)
    mesh = jax.sharding.AbstractMesh((2,), ("time",), (jax.sharding.AxisType.Explicit,))
    sharding, variables = jax.NamedSharding(mesh, jax.P(None, "time")), variables_for(model, x)
    with jax.sharding.use_abstract_mesh(mesh):
        sharded = jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding)
        program = jax.make_jaxpr(lambda x: fast_apply(model, variables, x))(sharded)
    assert "custom_vjp" not in str(program)
    assert "custom_vjp" in str(jax.make_jaxpr(lambda x: fast_apply(model, variables, x))(x))


def test_an_accelerator_keeps_flaxs_own(monkeypatch):
    monkeypatch.setattr(runtime, "on_cpu", lambda: False)
    assert slow_operations(nn.Conv(2, 3), noise(2, 8, 2))


def normed(x):
    return nn.BatchNorm(use_running_average=False)(x)


def pooled(x):
    return nn.max_pool(x, (3,) * (x.ndim - 2), (2,) * (x.ndim - 2), "SAME")


def read_twice(x):
    y = nn.relu(normed(x))
    return pooled(y) + y[:, ::2]


@pytest.mark.parametrize(
    ("block", "shape", "joined"),
    [
        (lambda x: pooled(nn.relu(normed(x))), (4, 9, 8), [5]),
        (lambda x: nn.relu(pooled(normed(x))), (3, 5, 6, 8), [4]),
        (lambda x: pooled(nn.relu(nn.Conv(8, 3)(x))), (4, 9, 2), [3]),
        (lambda x: pooled(nn.relu6(normed(x))), (4, 9, 8), [3]),
        (lambda x: pooled(normed(nn.relu(nn.Dense(8)(x)))), (4, 9, 8), [2, 4]),
        (lambda x: pooled(nn.gelu(normed(x))), (4, 9, 8), [3]),
        (read_twice, (4, 9, 8), [4]),
    ],
)
def test_maps_of_each_channel_are_joined_and_follow_the_pool(assert_same, block, shape, joined):
    model, x = Calling(block), noise(*shape) + 2
    variables = variables_for(model, x)  # About half of the scales are negative.

    def by(apply):
        return lambda variables, x: apply(model, variables, x, mutable=True)[0]

    assert_same(by(fast_apply), by(nn.Module.apply), variables, x, tolerance=3e-4)
    chains = channel_maps.chains(jax.make_jaxpr(by(nn.Module.apply))(variables, x).jaxpr, lambda _: True)
    assert [len(chain) for chain in chains if len(chain) > 1] == joined
