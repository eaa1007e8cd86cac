"""Orbax checkpoints of a batch of runs, written by one process."""

import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np

from bearingjax import storage
from bearingjax.errors import InputError
from bearingjax.training import parallel

FORMAT = storage.Format("checkpoint")


class Checkpoints:
    """The newest state of a loop. With no folder, nothing is kept."""

    def __init__(self, folder: Path | None = None, seconds: float = 0.0) -> None:
        self._folder, self._seconds, self._saved_at = folder, seconds, time.monotonic()

    def _manager(self) -> Any:
        import orbax.checkpoint as ocp  # Slow to import, and short runs never need it.

        assert self._folder is not None
        self._folder.mkdir(parents=True, exist_ok=True)
        alone = ocp.options.MultiprocessingOptions(primary_host=0, active_processes={0})
        options = ocp.CheckpointManagerOptions(
            max_to_keep=1,
            create=False,
            cleanup_tmp_directories=True,
            enable_async_checkpointing=False,
            multiprocessing_options=alone,
        )
        handler = ocp.StandardCheckpointHandler(multiprocessing_options=alone)
        metadata = {"format": FORMAT.version}
        return ocp.CheckpointManager(
            self._folder.resolve(), options=options, item_handlers=handler, metadata=metadata
        )

    def restore[T](self, fresh: Callable[[], T]) -> tuple[int, T | None]:
        """The rounds that were done and the arrays after them, shaped like `fresh()`; or 0 and None."""
        done = 0
        if parallel.is_writer() and self._folder is not None and self._folder.is_dir():
            with self._manager() as manager:
                done = manager.latest_step() or 0
        if not (done := int(parallel.from_writer(np.asarray(done)))):
            return 0, None
        leaves, structure = jax.tree.flatten(fresh())
        if parallel.is_writer():
            import orbax.checkpoint as ocp

            try:
                with self._manager() as manager:
                    leaves = manager.restore(done, args=ocp.args.StandardRestore(leaves))
            except Exception as error:  # Orbax and TensorStore raise many kinds, the bare one too.
                raise InputError(
                    f"checkpoint {self._folder} is damaged; delete it to train those runs anew"
                ) from error
        return done, jax.tree.unflatten(structure, map(np.array, parallel.from_writer(leaves)))

    def save_if_due(self, done: int, fetch: Callable[[], Any]) -> None:
        due = self._folder is not None and time.monotonic() - self._saved_at >= self._seconds
        if not parallel.from_writer(np.asarray(due)):
            return
        leaves = jax.tree.leaves(fetch())
        if parallel.is_writer():
            import orbax.checkpoint as ocp

            with self._manager() as manager:
                manager.save(done, args=ocp.args.StandardSave(leaves))
        self._saved_at = time.monotonic()

    def discard(self) -> None:
        if parallel.is_writer() and self._folder is not None:
            shutil.rmtree(self._folder, ignore_errors=True)
