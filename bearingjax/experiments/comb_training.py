"""Trains the comb network on simulated recordings alone: python -m bearingjax.experiments.comb_training"""

import argparse
import functools
from pathlib import Path
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax

from bearingjax import storage
from bearingjax.experiments.comb_examples import comb_example
from bearingjax.models import comb_network
from bearingjax.objectives.objective import Batch, Forward, Objective
from bearingjax.processes import fresh_workers
from bearingjax.training.step import Trainer

_BATCH = 64
_VALIDATION_SHARE = 0.03
_LEAST_DEVIATION = 0.2  # of a feature, so that one that is nearly constant is not blown up
_MOST_WORKERS = 8
_CHUNK = 100  # examples in one message to a worker


class CombNetwork(nn.Module):
    """`comb_network.comb_logits` as a Flax module, with a logit for each comb: [batch, combs]."""

    @nn.compact
    def __call__(self, evidence: jax.Array, train: bool) -> jax.Array:
        parameters = {}
        for name, shape in comb_network.layer_shapes(evidence.shape[-1]).items():
            parameters[f"{name}_kernel"] = self.param(f"{name}_kernel", nn.initializers.lecun_normal(), shape)
            parameters[f"{name}_bias"] = self.param(f"{name}_bias", nn.initializers.zeros, shape[1:])
        return comb_network.comb_logits(parameters, evidence).reshape(len(evidence), -1)


def simulate(count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Evidence [count, sources, candidates, features] and targets [count, combs], on all the cores."""
    with fresh_workers(min(count // _CHUNK, _MOST_WORKERS)) as workers:
        examples = workers.map(functools.partial(comb_example, seed), range(count), chunksize=_CHUNK)
        evidence, targets = zip(*examples)
    return np.stack(evidence), np.stack(targets).reshape(count, -1)


def train(evidence: np.ndarray, targets: np.ndarray, epochs: int, seed: int) -> dict[str, np.ndarray]:
    """The parameters for `comb_logits`."""
    sample = evidence[:2000].reshape(-1, evidence.shape[-1]).astype(np.float32)
    mean, deviation = sample.mean(0), np.maximum(sample.std(0), _LEAST_DEVIATION)
    steps = epochs * len(evidence) // _BATCH
    schedule = optax.warmup_cosine_decay_schedule(0, 3e-3, steps // 50, steps)
    trainer = Trainer(CombNetwork(), optax.adamw(schedule, weight_decay=0.4), Objective(loss=_sigmoid_loss))
    key, rng = jax.random.key(seed), np.random.default_rng(seed)
    state = trainer.init(key, evidence[:1].astype(np.float32))

    @jax.jit
    def step(state: Any, evidence: jax.Array, targets: jax.Array) -> Any:
        x = (evidence.astype(jnp.float32) - mean[None, None, None]) / deviation[None, None, None]
        return trainer.step(key, state, Batch(x, targets=targets.astype(jnp.float32)))[0]

    for rows in rng.integers(len(evidence), size=(steps, _BATCH)):
        state = jax.block_until_ready(step(state, evidence[rows], targets[rows]))
    parameters = {name: np.array(values) for name, values in state.variables["params"].items()}
    # The first layer takes over the scaling of the features.
    parameters["read_kernel"] /= deviation[:, None]
    parameters["read_bias"] -= mean @ parameters["read_kernel"]
    return parameters


def _sigmoid_loss(
    params: Any, state: Any, key: jax.Array, model: Forward, batch: Batch
) -> tuple[jax.Array, Any]:
    return optax.sigmoid_binary_cross_entropy(model(batch.x).logits, batch.targets).sum(1).mean(), state


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recordings", type=int, default=60_000)
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--out", type=Path, default=comb_network.WEIGHTS, help="by default, the package's own"
    )
    args = parser.parse_args(arguments)
    print(f"Simulating {args.recordings:,} recordings.", flush=True)
    evidence, targets = simulate(args.recordings, args.seed)
    held = int(_VALIDATION_SHARE * args.recordings) + 1
    print("Training.", flush=True)
    parameters = train(evidence[held:], targets[held:], args.epochs, args.seed)
    recipe = {"recordings": args.recordings, "epochs": args.epochs, "seed": args.seed}
    storage.write_fields(args.out, comb_network.FORMAT, parameters | recipe)

    called = comb_network.comb_logits(parameters, evidence[:held].astype(np.float32)).reshape(held, -1) > 0
    true = targets[:held]
    print(
        f"Saved {args.out}. In {held:,} other simulated recordings it finds {called[true].mean():.0%} of the "
        f"true combs, and takes {called[~true].mean():.1%} of the rest for true."
    )


if __name__ == "__main__":
    main()
