"""Training a conditional GAN, as pure functions of one run."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

from bearingjax.data import windows
from bearingjax.models import cgan

Array = jax.Array
ROUND_STEPS = 50


class Design(NamedTuple):
    generator: Callable[[int, int], nn.Module]
    discriminator: Callable[[int], nn.Module]
    steps: int
    batch_size: int
    generator_rate: float
    discriminator_rate: float
    spectral_weight: float = 0.0


DESIGNS = {
    "dense": Design(cgan.DenseGenerator, cgan.DenseDiscriminator, 3000, 32, 2e-4, 2e-4),
    "spectral": Design(cgan.SpectralGenerator, cgan.ConvDiscriminator, 600, 20, 0.1, 1e-3, 100.0),
}


@dataclasses.dataclass(frozen=True)
class GanProgram:
    design: str
    classes: int
    points: int
    steps: int

    @property
    def generator(self) -> nn.Module:
        return DESIGNS[self.design].generator(self.classes, self.points)

    @property
    def discriminator(self) -> nn.Module:
        return DESIGNS[self.design].discriminator(self.classes)

    @property
    def optimizers(self) -> list[optax.GradientTransformation]:
        design = DESIGNS[self.design]
        rates = design.generator_rate, design.discriminator_rate
        return [optax.adam(optax.cosine_decay_schedule(rate, self.steps), b1=0.5) for rate in rates]


class GanState(NamedTuple):
    generator: dict[str, Any]
    discriminator: dict[str, Any]
    optimizers: list[optax.OptState]


def init(program: GanProgram, seed: Array) -> GanState:
    first, second = jax.random.split(jax.random.key(seed))
    labels = jnp.zeros(2, jnp.int32)
    generator = dict(program.generator.init(first, first, labels, False))
    discriminator = dict(program.discriminator.init(second, jnp.zeros((2, program.points)), labels))
    params = generator["params"], discriminator
    return GanState(generator, discriminator, [tx.init(p) for tx, p in zip(program.optimizers, params)])


def _spectra(signals: Array) -> list[Array]:
    """The smoothed log spectrum, and the spectrum and the moments of the log envelope."""

    def power(x: Array) -> Array:
        spectrum = jnp.fft.rfft(x, norm="ortho")[:, 1:]
        return spectrum.real**2 + spectrum.imag**2 + 1e-4

    def smoothed(x: Array, width: int) -> Array:
        return x[:, : x.shape[1] // width * width].reshape(len(x), -1, width).mean(axis=2)

    envelope = 0.5 * jnp.log(smoothed(signals**2, 8) + 1e-3)
    moments = jnp.stack(
        [jnp.log(jnp.exp(order * envelope).mean(axis=1)) / order for order in (-2, -1, 1, 2, 4)], 1
    )
    return [
        0.5 * jnp.log(smoothed(power(signals), max(signals.shape[1] // 1024, 1))),
        jnp.sqrt(power(envelope)),
        moments,
    ]


def _spectral_loss(real: Array, fake: Array) -> Array:
    """An unbiased squared distance between mean spectra, so that variety costs the generator nothing."""
    errors = [jnp.split(made - true, 2) for made, true in zip(_spectra(fake), _spectra(real))]
    return jnp.stack([jnp.mean(first * second) for first, second in errors]).sum()


def step(program: GanProgram, key: Array, state: GanState, real: Array, labels: Array) -> GanState:
    """Update both networks from one pass. The two halves of `labels` must be equal."""
    noise_key, dropout_key = jax.random.split(key)
    weight = DESIGNS[program.design].spectral_weight

    def generate(params: Any) -> tuple[Array, Any]:
        variables = state.generator | {"params": params}
        return program.generator.apply(variables, noise_key, labels, True, mutable=["batch_stats"])

    def judge(variables: Any, signals: Array, labels: Array) -> Array:
        return jnp.asarray(
            program.discriminator.apply(variables, signals, labels, rngs={"dropout": dropout_key})
        )

    def generator_loss(params: Any) -> tuple[Array, tuple[Array, Any]]:
        fake, updated = generate(params)
        loss = jnp.mean(nn.softplus(-judge(state.discriminator, fake, labels)))
        return (loss + weight * _spectral_loss(real, fake) if weight else loss), (fake, updated)

    def discriminator_loss(variables: Any, fake: Array) -> Array:
        odds = judge(variables, jnp.concatenate([fake, real]), jnp.tile(labels, 2)).reshape(2, -1)
        return jnp.mean(nn.softplus(odds[0]) + nn.softplus(-odds[1]))

    generator_grads, (fake, updated) = jax.grad(generator_loss, has_aux=True)(state.generator["params"])
    grads = generator_grads, jax.grad(discriminator_loss)(state.discriminator, fake)
    updates, optimizers = zip(
        *(tx.update(*one) for tx, *one in zip(program.optimizers, grads, state.optimizers))
    )
    generator, discriminator = optax.apply_updates((state.generator["params"], state.discriminator), updates)
    return GanState({**updated, "params": generator}, discriminator, list(optimizers))


def train_round(
    program: GanProgram, pool: Array, state: GanState, table: windows.Table, seed: Array, done: Array
) -> GanState:
    """`ROUND_STEPS` steps on fresh crops, with the classes in turn."""
    half = DESIGNS[program.design].batch_size // 2

    def advance(state: GanState, count: Array) -> tuple[GanState, None]:
        crop_key, key = jax.random.split(jax.random.fold_in(jax.random.key(seed), count + 1))
        labels = jnp.tile((count * half + jnp.arange(half)) % program.classes, 2)
        lanes, places = jax.vmap(lambda key, shares: windows.draw(key, table, shares, ()))(
            jax.random.split(crop_key, len(labels)), nn.one_hot(labels, program.classes)
        )
        real = windows.standardize(windows.cut(pool, windows.start_of(lanes, places), program.points))
        return step(program, key, state, real, labels), None

    return jax.lax.scan(advance, state, done * ROUND_STEPS + jnp.arange(ROUND_STEPS))[0]
