"""The trainer's steps, as a worker of `take_turns`: python -m benchmarks.jax_steps CASE [RUNS]

By default there is a run for each device. Unlike PyTorch's side, this one also draws, cuts and standardises
its windows.
"""

import functools
import math
import sys
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import numpy as np

from bearingjax import runtime
from bearingjax.data.windows import WindowRange, make_table
from bearingjax.imbalance.gan import training as gan_training
from bearingjax.imbalance.gan.designs import GANS
from bearingjax.imbalance.gan.step import GanProgram
from bearingjax.inputs.input import Input, InputType
from bearingjax.models.registry import model_component
from bearingjax.objectives.objective import Adjustment
from bearingjax.objectives.registry import OBJECTIVES
from bearingjax.registry import Component
from bearingjax.training import classifiers, parallel
from bearingjax.training.network import Network
from bearingjax.training.optimizers import OPTIMIZERS
from bearingjax.training.rounds import Plan, Program, Round
from benchmarks import stock_models
from benchmarks.timing import CLASSES, STEP_CASES, Case, serve_laps

_CLASS_POINTS = 100_000  # of noise in the pool, for each class
_STOCK: dict[str, Callable[..., nn.Module]] = {
    "stock_cnn": stock_models.Cnn,
    "stock_resnet18": stock_models.ResNet18,
    "stock_cnn_2d": stock_models.Cnn2d,
    "stock_transformer": stock_models.Transformer,
    "stock_lstm": functools.partial(stock_models.CnnRnn, cell=nn.OptimizedLSTMCell),
    "stock_gru": functools.partial(stock_models.CnnRnn, cell=nn.GRUCell),
}


def _program(case: Case) -> Program:
    name, size = case.network, math.prod(case.shape)
    model = Component("model", name, _STOCK[name]) if name in _STOCK else model_component(name, {})
    if name == "stock_cnn_2d":  # Features lie ready in the pool, so only their shape counts.
        input = Input("images", InputType(lambda windows: windows.reshape(-1, *case.shape)), 1.0, size)
    else:
        input = Input("waveform", InputType(), 1.0, case.shape[-1], size // case.shape[-1])
    objective = OBJECTIVES.component(case.objective, OBJECTIVES[case.objective])
    optimizer = OPTIMIZERS.component("adamw", OPTIMIZERS["adamw"])
    return Program(Network(model, input, CLASSES), objective, optimizer, case.batch, case.round_steps)


def one_round(case: Case, runs: int) -> tuple[Callable[[], Any], int]:
    """A function that trains every run for a round, and the steps in that round."""
    slots, starts = parallel.Slots(runs, runs), _CLASS_POINTS - math.prod(case.shape)
    pool = parallel.share(np.random.default_rng(0).standard_normal(_CLASS_POINTS * CLASSES, np.float32))
    ranges = [WindowRange(label, _CLASS_POINTS * label, starts, 1) for label in range(CLASSES)]
    table, ones = make_table(ranges, [1] * CLASSES, 64), np.ones(CLASSES, np.float32)
    rate, zero = np.float32(1e-3), np.float32(0)
    plan = Plan(
        np.int32(0), table, ones, np.False_, Adjustment(0 * ones, 0 * ones, zero), rate, zero, 1e3 / rate, {}
    )
    if case.objective == "dann":
        plan = plan._replace(unlabelled=make_table(ranges[:1], [1], 64))
    plans = slots.put(parallel.stack([plan._replace(seed=np.int32(seed)) for seed in range(runs)]))
    if case.network == "cgan":
        program = GanProgram("dense", GANS["dense"], CLASSES, case.shape[0], GANS["dense"].steps)
        steps, (init, train) = program.round_steps, gan_training.compiled(program)
        state = init(slots.active, None, plans.seed)
        rest: tuple[Any, ...] = (plans.table, plans.seed, plans.seed)
    else:
        steps, (init, train) = case.round_steps, classifiers.compiled(_program(case))
        state = init(slots.active, None, plans)
        rest = (plans, slots.put(parallel.stack([Round(np.int32(0), ones, np.full(steps, rate))] * runs)))
    return lambda: jax.block_until_ready(train(slots.active, pool, state, *rest)), steps


if __name__ == "__main__":
    runtime.prepare_for_training()
    count = int(sys.argv[2]) if sys.argv[2:] else jax.device_count()
    train_all, steps_each = one_round(STEP_CASES[sys.argv[1]], count)
    serve_laps(train_all, steps_each * count)
