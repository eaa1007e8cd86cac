"""Seconds for one model's one step in PyTorch.

    python -m benchmarks.torch_steps CASE gpu RUNS             every arrangement on a GPU
    python -m benchmarks.torch_steps CASE threads              a worker of `take_turns`, with the defaults
    python -m benchmarks.torch_steps CASE eager|compiled CORE  a worker on one core

All but the usual arrangement get fused Adam, and on a CPU the faster memory layout and the allocator
setting that bearingjax gives itself.
"""

import functools
import json
import os
import sys
from collections.abc import Callable
from typing import Any, cast

import torch

from bearingjax import runtime
from benchmarks import torch_models
from benchmarks.timing import CLASSES, STEP_CASES, serve_laps, typical_seconds

Step = Callable[[], None]


def build(case: str, device: str = "cpu") -> tuple[torch.nn.Module, torch.Tensor, torch.Tensor]:
    batch, points = STEP_CASES[case]
    if case == "cgan":
        model: torch.nn.Module = torch_models.Gan(CLASSES, points)
    else:
        network = {"cnn_bilstm": torch_models.CnnBiLstm, "se_resnet": torch_models.SeResNet}[case]
        model = torch_models.Classifier(network(CLASSES))
    return (
        model.to(device),
        torch.randn(batch, points, device=device),
        torch.arange(batch, device=device) % CLASSES,
    )


def stepper(loss: Callable[[], torch.Tensor], weights: Any, **options: Any) -> Step:
    optimizer = torch.optim.Adam(weights, lr=2e-4, **options)

    def step() -> None:
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()

    return step


def on_one_core(index: int) -> None:
    torch.set_num_threads(1)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[index]])


def on_cpu(case: str, arrangement: str, core: int = 0) -> Step:
    tuned = arrangement != "threads"
    torch.set_num_threads(runtime.cores())
    model, *batch = build(case)
    if tuned:
        on_one_core(core)
        runtime.keep_freed_memory()
        torch.set_flush_denormal(True)
        model = cast(Any, model).to(memory_format=torch.channels_last)  # PyTorch's stubs lack it
    loss = functools.partial(torch.compile(model) if arrangement == "compiled" else model, *batch)
    return stepper(loss, model.parameters(), fused=tuned or None)


def _graphed(step: Step) -> Step:
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
        stream.synchronize()
        graph.capture_begin()
        step()
        graph.capture_end()

    def replay() -> None:
        with torch.cuda.stream(stream):
            graph.replay()

    return replay


def _time_gpu(steps: list[Step], runs: int) -> float:
    def work() -> None:
        for step in steps * 10:
            step()
        torch.cuda.synchronize()

    return typical_seconds(work) / 10 / runs


def on_gpu(case: str, runs: int) -> dict[str, float]:
    # TF32, which is also JAX's default.
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = (
        torch.backends.cudnn.benchmark
    ) = True
    built = [build(case, "cuda") for _ in range(runs)]
    steps = [
        stepper(functools.partial(m, x, y), m.parameters(), fused=True, capturable=True) for m, x, y in built
    ]
    seconds = {"PyTorch, eager": _time_gpu(steps[:1], 1)}
    seconds["PyTorch, CUDA graphs on streams"] = _time_gpu(list(map(_graphed, steps)), runs)
    if case != "cnn_bilstm":  # vmap has no rule for nn.LSTM.
        models, windows, labels = zip(*built)
        weights, buffers = torch.func.stack_module_state(list(models))
        mapped = torch.func.vmap(
            functools.partial(torch.func.functional_call, models[0]), randomness="different"
        )
        batch = torch.stack(windows), torch.stack(labels)
        step = stepper(
            lambda: mapped((weights, buffers), batch).sum(), weights.values(), fused=True, capturable=True
        )
        seconds["PyTorch, vmap in a CUDA graph"] = _time_gpu([_graphed(step)], runs)
    return seconds


if __name__ == "__main__":
    name, how, *number = sys.argv[1:]
    if how == "gpu":
        print(json.dumps(on_gpu(name, *map(int, number))))
    else:
        serve_laps(on_cpu(name, how, *map(int, number)))
