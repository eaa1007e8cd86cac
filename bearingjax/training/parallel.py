"""Runs across devices and hosts. Runs never talk to each other, so the only collectives fetch results."""

import functools
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec
from tqdm import tqdm

from bearingjax import runtime
from bearingjax.errors import InputError

T = TypeVar("T")
R = TypeVar("R")
_BY_RUN, _SHARED = PartitionSpec("runs"), PartitionSpec()


def join_cluster() -> None:
    """Join the other processes, if the environment names any."""
    if jax.distributed.is_initialized():
        return
    if address := os.environ.get("BEARINGJAX_COORDINATOR"):
        if address == "auto":
            jax.distributed.initialize()
            return
        try:
            count, rank = int(os.environ["BEARINGJAX_PROCESSES"]), int(os.environ["BEARINGJAX_PROCESS_ID"])
        except (KeyError, ValueError):
            raise InputError(
                "BEARINGJAX_COORDINATOR needs the numbers BEARINGJAX_PROCESSES and BEARINGJAX_PROCESS_ID"
            ) from None
        jax.distributed.initialize(
            address, count, rank, coordinator_bind_address=address, cluster_detection_method="deactivate"
        )
    elif int(os.environ.get("SLURM_STEP_NUM_TASKS", "1")) > 1:
        jax.distributed.initialize(cluster_detection_method="slurm")


def is_writer() -> bool:
    return jax.process_index() == 0


def from_writer(tree: T) -> T:
    """The writer's copy of some arrays, in every process."""
    return multihost_utils.broadcast_one_to_all(tree) if jax.process_count() > 1 else tree


def wait_for_all() -> None:
    from_writer(np.zeros(()))


@functools.cache
def _mesh() -> Mesh:
    return Mesh(np.array(jax.devices()), ("runs",), axis_types=(AxisType.Auto,))


def batch_size(runs: int, bytes_per_run: int, runs_per_device: int = 0) -> int:
    """How many of `runs` go into one batch: a multiple of the devices."""
    if runs_per_device:
        return runs_per_device * jax.device_count()
    if runtime.on_cpu():  # A core takes its runs one by one and skips padding, so one size serves any sweep.
        return int(np.clip(2**29 // bytes_per_run, 1, 5)) * jax.device_count()
    memory = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit", 2**33)
    most = int(np.clip(memory // 2 // bytes_per_run, 1, 256)) * jax.device_count()
    batches = -(-runs // most)
    return -(-runs // (batches * jax.device_count())) * jax.device_count()


def _place(tree: T, spec: PartitionSpec) -> T:
    sharding = NamedSharding(_mesh(), spec)
    return jax.tree.map(lambda x: jax.make_array_from_callback(x.shape, sharding, x.__getitem__), tree)


def share(array: Any) -> jax.Array:
    """A NumPy array that every run reads, on every device."""
    return _place(array, _SHARED)


class Batch:
    """`count` runs in `size` slots, dealt round the devices so that padding falls evenly."""

    def __init__(self, count: int, size: int) -> None:
        self.count = count
        run_in_slot = np.arange(size).reshape(-1, jax.device_count()).T.ravel()
        self._slot_of_run = np.argsort(run_in_slot)[:count]
        self._source = np.minimum(run_in_slot, count - 1)
        self.active = _place(run_in_slot < count, _BY_RUN)

    def put(self, stacked: T) -> T:
        """Arrays with a row a run, onto the devices."""
        return _place(jax.tree.map(lambda x: np.asarray(x)[self._source], stacked), _BY_RUN)

    def get(self, placed: T) -> T:
        """The reverse of `put`, in every process."""
        if jax.process_count() > 1:
            placed = multihost_utils.process_allgather(placed, tiled=True)
        return jax.tree.map(lambda x: x[self._slot_of_run], jax.device_get(placed))


def stack(trees: Sequence[T]) -> T:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


def unstack(stacked: T) -> list[T]:
    leaves, structure = jax.tree.flatten(stacked)
    return [jax.tree.unflatten(structure, row) for row in zip(*leaves)]


def over_runs(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function(shared, *of_one_run)`, compiled as `mapped(batch.active, shared, *of_every_run)`.

    An accelerator takes its runs together, under `vmap`. A core is faster with one at a time in its cache.
    """

    def on_one_device(active: jax.Array, shared: Any, *runs: Any) -> Any:
        one = jax.jit(functools.partial(function, shared))  # so that it is traced only once
        if not runtime.on_cpu():
            return jax.vmap(one)(*runs)

        def skip(*run: Any) -> Any:
            return jax.tree.map(jax.numpy.zeros_like, one.eval_shape(*run))

        return jax.lax.map(lambda row: jax.lax.cond(row[0], one, skip, *row[1]), (active, runs))

    def mapped(active: jax.Array, shared: Any, *runs: Any) -> Any:
        specs = (_BY_RUN, _SHARED, *[_BY_RUN] * len(runs))
        sharded = jax.shard_map(
            on_one_device, mesh=_mesh(), in_specs=specs, out_specs=_BY_RUN, check_vma=False
        )
        return sharded(active, shared, *runs)

    return jax.jit(mapped, compiler_options=runtime.compiler_options())


def in_threads(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """A lazy `map` on every core. The first item goes alone, so that it alone compiles."""
    yield from map(function, items[:1])
    with ThreadPoolExecutor(runtime.cores()) as pool:
        yield from pool.map(function, items[1:])


def in_chunks(function: Callable[[np.ndarray], Any], count: int, size: int, label: str = "") -> np.ndarray:
    """The `count` rows that `function(indices)` gives, on every core and in calls of one `size`.

    With a label, work that takes a while shows its progress.
    """
    chunks = np.minimum(np.arange(-(-count // size) * size), count - 1).reshape(-1, size)
    done = in_threads(lambda indices: np.asarray(function(indices)), list(chunks))
    shown = tqdm(done, label, len(chunks), leave=False, disable=not label, delay=2, mininterval=1)
    return np.concatenate(list(shown))[:count]
