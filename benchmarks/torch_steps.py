"""Seconds for one model's one step in PyTorch, on a CPU.

    python -m benchmarks.torch_steps CASE threads              a worker of `take_turns`, with the defaults
    python -m benchmarks.torch_steps CASE eager|compiled CORE  a worker on one core
    python -m benchmarks.torch_steps CASE flops                the arithmetic in a step

All but the usual arrangement get fused Adam, the faster memory layout and the allocator setting that
bearingjax gives itself.
"""

import functools
import json
import sys
from collections.abc import Callable
from typing import Any, cast

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from bearingjax import runtime
from benchmarks import torch_models, torch_stock_models
from benchmarks.timing import CLASSES, STEP_CASES, pin_to_core, serve_laps

Step = Callable[[], None]


_NETWORKS: dict[str, Callable[..., torch.nn.Module]] = {
    "cnn_bilstm": torch_models.CnnBiLstm,
    "se_resnet": torch_models.SeResNet,
    "stock_cnn": torch_stock_models.cnn,
    "stock_resnet18": torch_stock_models.resnet18,
    "stock_cnn_2d": torch_stock_models.cnn_2d,
    "stock_transformer": torch_stock_models.Transformer,
    "stock_lstm": functools.partial(torch_stock_models.CnnRnn, recurrent=torch.nn.LSTM),
    "stock_gru": functools.partial(torch_stock_models.CnnRnn, recurrent=torch.nn.GRU),
}


def build(case: str, device: str = "cpu") -> tuple[torch.nn.Module, torch.Tensor, torch.Tensor]:
    network, batch, shape, objective, _ = STEP_CASES[case]
    labels = torch.arange(batch, device=device) % CLASSES
    if network == "cgan":
        model: torch.nn.Module = torch_models.Gan(CLASSES, *shape)
    elif objective == "dann":
        model, batch = torch_models.Dann(CLASSES), 2 * batch
    else:
        channels = shape[:-1] if network == "cnn_bilstm" else ()
        model = torch_models.Classifier(_NETWORKS[network](CLASSES, *channels))
    return model.to(device), torch.randn(batch, *shape, device=device), labels


def flops(case: str) -> int:
    """The operations in one step's matrix products and convolutions, forward and backward."""
    model, *batch = build(case)
    cast(Any, torch.backends.mkldnn).enabled = False  # the counter cannot see into fused LSTMs or attention
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        model(*batch).backward()
    return counter.get_total_flops()


def stepper(loss: Callable[[], torch.Tensor], weights: Any, **options: Any) -> Step:
    optimizer = torch.optim.Adam(weights, lr=2e-4, **options)

    def step() -> None:
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()

    return step


def on_one_core(core: int) -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    pin_to_core(core)
    runtime.keep_freed_memory()


def channels_last(model: torch.nn.Module) -> torch.nn.Module:
    return cast(Any, model).to(memory_format=torch.channels_last)  # PyTorch's stubs lack it


def on_cpu(case: str, arrangement: str, core: int = 0) -> Step:
    tuned = arrangement != "threads"
    torch.set_num_threads(runtime.cores())
    model, *batch = build(case)
    if tuned:
        on_one_core(core)
        model = channels_last(model)
    loss = functools.partial(torch.compile(model) if arrangement == "compiled" else model, *batch)
    return stepper(loss, model.parameters(), fused=tuned or None)


if __name__ == "__main__":
    name, how, *number = sys.argv[1:]
    if how == "flops":
        print(json.dumps({"flops": flops(name)}))
    else:
        serve_laps(on_cpu(name, how, *map(int, number)))
