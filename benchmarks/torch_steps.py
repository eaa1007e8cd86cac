"""Seconds for one model's one step in PyTorch, by arrangement: python -m benchmarks.torch_steps CASE [RUNS]

With RUNS it uses a GPU. All but the usual arrangement get fused Adam, and on a CPU the faster memory
layout and the allocator setting that bearingjax gives itself.
"""

import functools
import json
import multiprocessing
import os
import sys
from collections.abc import Callable
from typing import Any, cast

import torch

from bearingjax import runtime
from benchmarks import torch_models
from benchmarks.timing import CLASSES, STEP_CASES, typical_seconds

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


def _time_cpu(case: str, tuned: bool, compiled: bool = False, ready: Any = None) -> float:
    model, *batch = build(case)
    if tuned:
        runtime.keep_freed_memory()
        torch.set_flush_denormal(True)
        model = cast(Any, model).to(memory_format=torch.channels_last)  # PyTorch's stubs lack it
    loss = functools.partial(torch.compile(model) if compiled else model, *batch)
    step = stepper(loss, model.parameters(), fused=tuned or None)
    for _ in range(5):
        step()
    if ready:
        ready.wait(900)
    return typical_seconds(step)


def on_one_core(index: int) -> None:
    torch.set_num_threads(1)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[index]])


def _time_one_core(case: str, compiled: bool, ready: Any, index: int) -> float:
    on_one_core(index)
    return _time_cpu(case, True, compiled, ready)


def _process_a_core(case: str, compiled: bool) -> float:
    context, cores = multiprocessing.get_context("spawn"), runtime.cores()
    with context.Manager() as manager, context.Pool(cores) as pool:
        times = pool.map(
            functools.partial(_time_one_core, case, compiled, manager.Barrier(cores)), range(cores), 1
        )
        pool.close()
        pool.join()
    return 1 / sum(1 / time for time in times)


def on_cpu(case: str) -> dict[str, float]:
    torch.set_num_threads(runtime.cores())
    return {
        f"PyTorch, {runtime.cores()} threads": _time_cpu(case, tuned=False),
        "PyTorch, a process a core": _process_a_core(case, compiled=False),
        "PyTorch, torch.compile, a process a core": _process_a_core(case, compiled=True),
    }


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

    work()
    return typical_seconds(work, 0.5) / 10 / runs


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
    print(json.dumps(on_gpu(sys.argv[1], int(sys.argv[2])) if sys.argv[2:] else on_cpu(sys.argv[1])))
