"""What an experiment leaves in its workdir: the meeting point of training and analysis."""

import dataclasses
import hashlib
import re
from pathlib import Path
from typing import Any

import numpy as np

from bearingjax import storage


@dataclasses.dataclass(frozen=True, eq=False)
class RunResult:
    """One method with one seed in one scenario: K classes, E validations, N test windows.

    Where several folds were held out in turn, their test windows are pooled and the rest is averaged.
    """

    scenario: str
    method: str
    seed: int
    protocol: str  # shuffled, time, or the group that was held out: condition, bearing, machine ...
    simulated: bool
    classes: list[str]
    split_hash: str  # equal where two runs saw the same data, split and scarce subset
    axes: dict[str, Any]  # this scenario's value of each swept config key
    train_seconds: np.ndarray  # [K]
    train_share: np.ndarray  # [K] the part of each class's training signal that scarcity left
    train_windows: np.ndarray  # [K] fixed windows of real signal
    epochs: np.ndarray  # [E]
    train_loss: np.ndarray  # [E]
    train_accuracy: np.ndarray  # [E]
    validation_loss: np.ndarray  # [E]
    validation_accuracy: np.ndarray  # [E]
    validation_f1: np.ndarray  # [E, K], NaN for a class with no validation window
    class_weights: np.ndarray  # [E, K] in force up to that epoch, in the loss or in the sampling
    labels: np.ndarray  # [N] indices into `classes`
    probabilities: np.ndarray  # [N, K]
    confusion: np.ndarray  # [K, K], true classes in rows
    specimens: list[str]
    specimen_of: np.ndarray  # [N] indices into `specimens`
    conditions: list[str]
    condition_of: np.ndarray  # [N] indices into `conditions`
    # Format 1 lacks the fields below.
    domains: list[str] = dataclasses.field(default_factory=list)  # the values of the group that was held out
    domain_of: np.ndarray | None = None  # [N] indices into `domains`
    faults: list[str] | None = None  # [K] what each class means, where the records state it; else its name
    validation_seconds: np.ndarray | None = None  # [K] of labelled validation signal
    chosen_accuracy: float | None = None  # on the validation set, of the weights that were kept
    chosen_macro_f1: float | None = None
    parameters: int | None = None
    training_seconds: float | None = None  # of wall time, shared out over the runs of a batch
    diverged: bool = False  # the loss stopped being finite, and weights from before that were scored
    adapted: bool = False  # training saw unlabelled signal
    external: bool = False  # predicted by another program, so there are no validations: E is 0
    selected: dict[str, Any] = dataclasses.field(default_factory=dict)  # what the config's `select` chose


@dataclasses.dataclass(frozen=True, eq=False)
class GanExhibit:
    """Generated beside real signals, for C classes. Each score is a [C, 2] pair: generated, then real.

    The real column scores validation signal, so it shows what a perfect generator would get.
    """

    scenario: str
    method: str
    classes: list[str]
    rate: float
    real: np.ndarray  # [C, L]
    generated: np.ndarray  # [C, L]
    envelope_hz: np.ndarray  # [F]
    real_envelope: np.ndarray  # [C, F] squared envelope spectrum
    generated_envelope: np.ndarray  # [C, F]
    fault_hz: np.ndarray  # [C, 4] inner, outer, ball, cage; NaN where unknown
    spectral_distance: np.ndarray  # RMS difference in dB from the training signal's spectrum
    diversity: np.ndarray  # 1 - mean peak cross-correlation between two samples; 0 is a collapse
    nearness: np.ndarray  # mean peak cross-correlation with the training signal; 1 is a copy


@dataclasses.dataclass(frozen=True, eq=False)
class NetworkExhibit:
    """One training sample of each of C classes, as the recurrence and network features see it."""

    classes: list[str]
    spectrum_hz: np.ndarray  # [F]
    spectra: np.ndarray  # [C, F] power spectral density
    recurrence_plots: np.ndarray  # [C, M, M] bool
    energy: np.ndarray  # [C, 8, 10]
    recurrence: np.ndarray  # [C, 8, 11]
    network: np.ndarray  # [C, 8, 10]
    band_hz: np.ndarray  # [10] band centres
    edges: np.ndarray  # [C, 10, 10] mean Pearson network between bands
    strength_seconds: np.ndarray  # [T]
    strength: np.ndarray  # [C, T, 10] node strength


@dataclasses.dataclass(frozen=True, eq=False)
class EmbeddingExhibit:
    """N validation and test windows of one run, as the model's last layer reads them."""

    scenario: str
    method: str
    classes: list[str]
    domains: list[str]
    embeddings: np.ndarray  # [N, F]
    labels: np.ndarray  # [N] indices into `classes`
    domain_of: np.ndarray  # [N] indices into `domains`
    is_test: np.ndarray  # [N]


type Stored = RunResult | GanExhibit | NetworkExhibit | EmbeddingExhibit
_FOLDERS = {
    RunResult: "runs",
    GanExhibit: "exhibits/gan",
    NetworkExhibit: "exhibits/network",
    EmbeddingExhibit: "exhibits/embedding",
}
_FORMATS = {
    RunResult: storage.Format("result", upgrades=(dict,)),
    GanExhibit: storage.Format("GAN exhibit"),
    NetworkExhibit: storage.Format("network exhibit"),
    EmbeddingExhibit: storage.Format("embedding exhibit"),
}
_SLUG = r"[a-z0-9_-]+"


def _with_whole_validation(fields: storage.Fields) -> storage.Fields:
    """In format 1, scarcity left the validation signal whole."""
    config = fields.get("config", {})
    return {"config": config | {"scarcity": config.get("scarcity", {}) | {"validation": False}}}


CONFIG_FORMAT = storage.Format("config", upgrades=(_with_whole_validation,))
PROVENANCE_FORMAT = storage.Format("provenance", upgrades=(lambda fields: fields | {"identities": None},))


def slug(name: str) -> str:
    """A file name that is safe everywhere, and differs for different names."""
    safe = re.sub(r"[^a-z0-9_-]+", "_", name.lower())[:80]
    return name if safe == name else f"{safe}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def path_of[T: Stored](workdir: Path, kind: type[T], *names: str) -> Path:
    return workdir.joinpath(_FOLDERS[kind], *map(slug, names)).with_suffix(".npz")


def names_of(item: Stored) -> tuple[str, ...]:
    """The folders and the file name under which an item is stored."""
    if isinstance(item, NetworkExhibit):
        return ("classes",)
    return item.scenario, item.method, *([f"seed-{item.seed}"] if isinstance(item, RunResult) else [])


def save(workdir: Path, item: Stored) -> None:
    storage.write_fields(path_of(workdir, type(item), *names_of(item)), _FORMATS[type(item)], vars(item))


def load[T: Stored](path: Path, kind: type[T]) -> T:
    return kind(**storage.read_fields(path, _FORMATS[kind]))


def load_all[T: Stored](workdir: Path, kind: type[T]) -> list[T]:
    """What a workdir holds of one kind. A copy that a user or a sync tool left beside a file is left out."""
    paths = sorted((workdir / _FOLDERS[kind]).rglob("*.npz"))
    found = {path: load(path, kind) for path in paths if re.fullmatch(_SLUG, path.stem)}
    return [item for path, item in found.items() if path == path_of(workdir, kind, *names_of(item))]
