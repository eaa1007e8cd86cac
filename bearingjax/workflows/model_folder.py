"""The folder of a saved model, which is replaced whole or not at all, and may hold the user's files too."""

import contextlib
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from bearingjax import outputs
from bearingjax.errors import InputError

_PURPOSE = "model"
_DESCRIPTION = "model.json"  # A folder without it does not load, so it goes first and comes back last.
_MODEL_FILES = (_DESCRIPTION, "weights.npz")
REPORT_FILES = (
    *("config.json", "provenance.json", "report.html"),
    *("results.csv", "comparisons.csv", "classes.csv", "groups.csv"),
)


@contextlib.contextmanager
def new_model_folder(out: Path, overwrite: bool, beside: Sequence[str] = ()) -> Iterator[Path]:
    """A scratch folder to write a model in, which replaces the one in `out` if the block succeeds.

    `beside` names the other files that the block will write.
    """
    names = [*_MODEL_FILES, *beside]
    with outputs.folder(out, _PURPOSE, names, last=_DESCRIPTION, unlisted=_unlisted_files) as scratch:
        if (out / _DESCRIPTION).exists() and not overwrite:
            raise InputError(f"{out} already holds a model; choose another --out, or add --overwrite")
        yield scratch


def _unlisted_files(out: Path) -> list[str]:
    """What `train` or `save` wrote in a folder that has no list of its files, as in release 0.1."""
    if not _has_keys(out / _DESCRIPTION, "format", "classes", "ensembles"):
        # A fresh volume has lost+found, and file managers leave hidden files.
        if any(not path.name.startswith((".", "lost+found")) for path in out.iterdir()):
            raise InputError(f"{out} exists and is not a model; choose another --out")
        return []
    # An experiment's workdir has the same files as `train` writes, and its trained runs too.
    if not _has_keys(out / "provenance.json", "format", "scenarios") or (out / "trained").exists():
        return list(_MODEL_FILES)
    page = out / "report.html"
    figures = re.findall(rb'href="(figures/[\w-]+\.pdf)"', page.read_bytes() if page.is_file() else b"")
    tables = [
        table.with_suffix(suffix)
        for table in out.glob("tables/*.tex")
        if table.read_bytes().startswith(rb"% Needs \usepackage{booktabs}")
        for suffix in (".tex", ".md")
    ]
    runs = [path for path in out.glob("runs/*/*/*.npz") if re.fullmatch(r"seed-\d+", path.stem)]
    found = [path.relative_to(out).as_posix() for path in tables + runs]
    return [*_MODEL_FILES, *REPORT_FILES, *map(bytes.decode, figures), *found]


def _has_keys(path: Path, *keys: str) -> bool:
    try:
        return json.loads(path.read_bytes()).keys() >= set(keys)
    except OSError, ValueError, AttributeError:
        return False
