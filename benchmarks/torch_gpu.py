"""PyTorch's steps on a GPU, as a worker of `take_turns`: python -m benchmarks.torch_gpu CASE ARRANGEMENT RUNS

`streams` captures each run's step in a CUDA graph, and replays them on many streams. `vmap` captures one step
of all the runs under `torch.func.vmap`. Either can end in `+compile`. All use TF32, as JAX does by default.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

import torch

from benchmarks.timing import serve_laps
from benchmarks.torch_steps import Step, build, channels_last, stepper

_ROUND_STEPS = 10  # between two waits for the GPU
_MOST_STREAMS = 32  # PyTorch's pool has no more, so further runs would only queue

_stepper = functools.partial(stepper, fused=True, capturable=True)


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

    def replay(owner_of_tensors: Step = step) -> None:  # The graph holds only their addresses.
        with torch.cuda.stream(stream):
            graph.replay()

    return replay


def _alone(case: str, compile: Callable[[Any], Any]) -> Step:
    model, *batch = build(case, "cuda")
    return _stepper(functools.partial(compile(channels_last(model)), *batch), model.parameters())


def _together(case: str, runs: int, compile: Callable[[Any], Any]) -> Step:
    models, windows, labels = zip(*(build(case, "cuda") for _ in range(runs)))
    weights, buffers = torch.func.stack_module_state(list(models))
    one = functools.partial(torch.func.functional_call, models[0])
    losses = compile(torch.func.vmap(lambda state, batch: one(state, batch), randomness="different"))
    batch = torch.stack(windows), torch.stack(labels)
    return _stepper(lambda: losses((weights, buffers), batch).sum(), weights.values())


def one_round(case: str, arrangement: str, runs: int) -> tuple[Step, int]:
    """A function that trains for a round, and the steps in it over all the runs."""
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.benchmark = True
    layout, _, compiled = arrangement.partition("+")
    compile: Any = torch.compile if compiled else lambda model: model
    if layout == "vmap":
        steps = [_graphed(_together(case, runs, compile))]
    else:
        runs = min(runs, _MOST_STREAMS)
        steps = [_graphed(_alone(case, compile)) for _ in range(runs)]

    def train() -> None:
        for step in steps * _ROUND_STEPS:
            step()
        torch.cuda.synchronize()

    return train, _ROUND_STEPS * runs


if __name__ == "__main__":
    serve_laps(*one_round(sys.argv[1], sys.argv[2], int(sys.argv[3])))
