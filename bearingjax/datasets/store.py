"""Prepared data sets, kept by TensorFlow Datasets without TensorFlow."""

import io
import json
import shutil
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import pyarrow
import tensorflow_datasets as tfds
import tqdm

from bearingjax import runtime
from bearingjax.bearings import Bearing
from bearingjax.datasets.fetch import fingerprint
from bearingjax.errors import InputError
from bearingjax.records import Record

_FACTS = ("rate", "label", "rpm", "bearing", "specimen", "condition", "name")


class Recordings(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """Records in the order that `generate` gives them."""

    VERSION = tfds.core.Version("1.0.0")

    def __init__(self, generate: Callable[[], Iterable[Record]], data_dir: Path) -> None:
        self._generate = generate
        super().__init__(data_dir=data_dir, file_format="parquet")

    def _info(self) -> tfds.core.DatasetInfo:
        features = {
            "position": np.int64,
            "signal": tfds.features.Tensor(shape=(None,), dtype=np.float32, encoding="bytes"),
            "facts": tfds.features.Text(),  # JSON, since TFDS has no missing values and rounds to float32
        }
        return tfds.core.DatasetInfo(builder=self, features=tfds.features.FeaturesDict(features))

    def _split_generators(self, dl_manager: Any) -> dict[str, Any]:
        return {"train": self._generate_examples()}

    def _generate_examples(self) -> Iterator[tuple[int, dict[str, Any]]]:
        for position, record in enumerate(self._generate()):
            facts = json.dumps({name: getattr(record, name) for name in _FACTS})
            yield position, {"position": position, "signal": record.signal, "facts": facts}


def prepared(name: str, sources: Collection[Path], generate: Callable[[], Iterable[Record]]) -> list[Record]:
    """What `generate` yields, which is run again only when `name` or one of its source files changes."""
    folder = runtime.cache_dir() / "prepared" / f"{name}-{fingerprint(sources)}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    terminal = sys.stderr

    def with_progress() -> Iterable[Record]:
        return tqdm.tqdm(
            generate(), f"preparing {name}", len(sources), leave=False, file=terminal, disable=None
        )

    # TFDS's own messages and bars would bury a one-line error.
    chatter = io.StringIO()
    with filelock.FileLock(f"{folder}.lock"), redirect_stdout(chatter), redirect_stderr(chatter):
        try:
            examples = _examples(with_progress, folder)
        except InputError:
            raise
        except OSError, ValueError:  # the prepared copy is damaged
            shutil.rmtree(folder, ignore_errors=True)
            examples = _examples(with_progress, folder)
    pyarrow.default_memory_pool().release_unused()  # or it keeps twice the size of the data
    return [_record(example) for example in examples]


def _examples(generate: Callable[[], Iterable[Record]], folder: Path) -> list[dict[str, Any]]:
    builder = Recordings(generate, folder)
    builder.download_and_prepare(download_config=tfds.download.DownloadConfig(try_download_gcs=False))
    return sorted(builder.as_data_source(split="train"), key=lambda example: example["position"])


def _record(example: dict[str, Any]) -> Record:
    facts = json.loads(example["facts"])
    return Record(example["signal"], **facts | {"bearing": facts["bearing"] and Bearing(*facts["bearing"])})
