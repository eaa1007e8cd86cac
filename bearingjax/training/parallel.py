"""Runs across devices and hosts. Runs never talk to each other, so the only collectives fetch results."""

import functools
import itertools
import os
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from bearingjax import runtime
from bearingjax.errors import InputError

_BY_RUN, _SHARED = PartitionSpec("runs"), PartitionSpec()
_CPU_BYTES = 2**29  # for the runs of one core, and for the spare slots of a whole batch
_CPU_RUNS = 5  # the most for one core in one batch
_ACCELERATOR_RUNS = 256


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
        except KeyError, ValueError:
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


def from_writer[T](tree: T) -> T:
    """The writer's copy of some arrays, in every process."""
    if (processes := jax.process_count()) == 1:
        return tree
    # JAX's own broadcast needs as many devices in every process.
    copies = jax.tree.map(lambda x: np.broadcast_to(x, (processes, *np.shape(x))), tree)
    return jax.tree.map(lambda x: x[0], _fetch(_place(copies, _mesh(processes), _BY_RUN)))


def wait_for_all() -> None:
    from_writer(np.zeros((), np.float32))


@functools.cache
def _mesh(size: int) -> Mesh:
    """Over `size` devices, taken from the processes in turn."""
    by_process = [jax.local_devices(process) for process in range(jax.process_count())]
    devices = [device for turn in itertools.zip_longest(*by_process) for device in turn if device]
    return Mesh(np.array(devices[:size]), ("runs",), axis_types=(AxisType.Auto,))


def batch_size(runs: int, bytes_per_run: int, runs_per_device: int = 0) -> int:
    """The slots in each batch of `runs` runs: a multiple of the devices, or one a run if that is fewer."""
    devices = jax.device_count()
    if runs < devices:
        return max(runs, jax.process_count())
    needed = -(-runs // devices)
    if runs_per_device:
        return min(runs_per_device, needed) * devices
    if runtime.on_cpu():
        # A core skips spare slots, so they cost only memory, and sweeps of any size share one program.
        affordable = max(needed, _CPU_BYTES // (bytes_per_run * devices))
        return int(np.clip(min(affordable, _CPU_BYTES // bytes_per_run), 1, _CPU_RUNS)) * devices
    memory = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit", 2**33)
    most = int(np.clip(memory // 2 // bytes_per_run, 1, _ACCELERATOR_RUNS))
    batches = -(-needed // most)
    return -(-needed // batches) * devices


def _place[T](tree: T, mesh: Mesh, spec: PartitionSpec) -> T:
    sharding = NamedSharding(mesh, spec)
    return jax.tree.map(lambda x: jax.make_array_from_callback(x.shape, sharding, x.__getitem__), tree)


def _fetch[T](placed: T) -> T:
    """NumPy copies of arrays on the devices, whole in every process."""
    if jax.process_count() == 1:
        return jax.device_get(placed)
    try:
        return jax.tree.map(lambda x: np.asarray(_replicate(x.sharding.mesh)(x).addressable_data(0)), placed)
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        if not any(transport in str(error) for transport in ("Gloo", "NCCL")):
            raise
        raise runtime.LostProcessError("another process was lost; start all again to resume") from error


@functools.cache
def _replicate(mesh: Mesh) -> Callable[[jax.Array], jax.Array]:
    return jax.jit(lambda x: x, out_shardings=NamedSharding(mesh, _SHARED))


class _Shared:
    """Arrays that go onto a batch's devices when it first needs them."""

    def __init__(self, tree: Any) -> None:
        if runtime.on_cpu():  # JAX aligns its buffers, and every core can then read the one copy.
            tree = jax.device_get(jax.device_put(tree))
        self.on = functools.cache(lambda mesh: _place(tree, mesh, _SHARED))


def share(arrays: Any) -> Any:
    """NumPy arrays that every run reads, as the `shared` argument of a function from `over_runs`."""
    return _Shared(arrays)


class Slots:
    """`count` runs in `size` slots, dealt round the devices so that spare slots fall evenly.

    It uses no more devices than it has slots. `active` marks the slots that hold a run.
    """

    def __init__(self, count: int, size: int) -> None:
        self.count = count
        self._mesh = _mesh(min(size, jax.device_count()))
        run_in_slot = np.arange(size).reshape(-1, self._mesh.size).T.ravel()
        self._slot_of_run = np.argsort(run_in_slot)[:count]
        self._source = np.minimum(run_in_slot, count - 1)
        self.active = _place(run_in_slot < count, self._mesh, _BY_RUN)

    def put[T](self, stacked: T) -> T:
        """Arrays with a row a run, onto the devices."""
        return _place(jax.tree.map(lambda x: np.asarray(x)[self._source], stacked), self._mesh, _BY_RUN)

    def get[T](self, placed: T) -> T:
        """The reverse of `put`, in every process."""
        return jax.tree.map(lambda x: x[self._slot_of_run], _fetch(placed))


def stack[T](trees: Sequence[T]) -> T:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


def unstack[T](stacked: T) -> list[T]:
    leaves, structure = jax.tree.flatten(stacked)
    return [jax.tree.unflatten(structure, row) for row in zip(*leaves)]


def over_runs(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function(shared, *of_one_run)`, compiled as `mapped(slots.active, shared, *of_every_run)`.

    An accelerator takes its runs together, under `vmap`. A core is faster with one at a time in its cache.
    """

    def on_one_device(active: jax.Array, shared: Any, *runs: Any) -> Any:
        one = jax.jit(functools.partial(function, shared))  # so that it is traced only once
        if not runtime.on_cpu():
            return jax.vmap(one)(*runs)

        def skip(*run: Any) -> Any:
            return jax.tree.map(jax.numpy.zeros_like, one.eval_shape(*run))

        return jax.lax.map(lambda row: jax.lax.cond(row[0], one, skip, *row[1]), (active, runs))

    @functools.partial(jax.jit, static_argnums=0, compiler_options=runtime.compiler_options())
    def on_mesh(mesh: Mesh, active: jax.Array, shared: Any, *runs: Any) -> Any:
        specs = (_BY_RUN, _SHARED, *[_BY_RUN] * len(runs))
        sharded = jax.shard_map(on_one_device, mesh=mesh, in_specs=specs, out_specs=_BY_RUN, check_vma=False)
        return sharded(active, shared, *runs)

    def mapped(active: Any, shared: Any, *runs: Any) -> Any:
        mesh = active.sharding.mesh
        shared = jax.tree.map(lambda x: x.on(mesh) if isinstance(x, _Shared) else x, shared)
        return on_mesh(mesh, active, shared, *runs)

    return mapped
