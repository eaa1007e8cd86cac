import dataclasses
import itertools
import json
import os
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
import soundfile
from scipy.signal import lfilter, resample_poly

import bearingjax
from bearingjax.cli.main import main
from bearingjax.datasets import manifest
from bearingjax.inputs.registry import make_input
from bearingjax.models.registry import model_component
from bearingjax.training.network import Network
from bearingjax.workflows.saving import temperature

FORMAT_1 = Path(__file__).parent / "model-format-1"


@pytest.fixture(scope="module")
def fresh(make_records):
    return make_records(specimens=1, speeds=(1650,), seed=5)


def test_training_uses_the_strongest_protocol_and_writes_a_report(folder, model):
    assert [one.input.name for one in model.ensembles] == ["fused", "orders", "spectrum"]
    assert all(
        one.held_out["protocol"] == "bearing" and one.held_out["accuracy"] > 0.8 for one in model.ensembles
    )
    assert (folder / "report.html").is_file() and not list(folder.parent.glob(".bearingjax-*"))


def test_new_recordings_at_another_rate_and_gain(model, fresh):
    for record in fresh:
        louder = 10 * resample_poly(record.signal, 4, 3)
        alone = bearingjax.diagnose(louder, model, rate=16_000)
        assert (
            alone.verdict == record.label
            and "waveform alone" in alone.reason
            and alone.votes[record.label] > 5
        )
        assert bearingjax.diagnose(louder, model, rate=16_000, rpm=1650).verdict == record.label


def test_another_machine_is_judged_by_its_orders_or_not_at_all(model, fresh):
    for record in fresh[1:]:
        elsewhere = lfilter([1], [1, -1.2, 0.8], record.signal)
        assert bearingjax.diagnose(elsewhere, model, rate=12_000).verdict == "uncertain"
        found = bearingjax.diagnose(elsewhere, model, rate=12_000, rpm=1650)
        assert found.verdict == record.label and "fault orders alone" in found.reason


def test_a_model_of_several_machines_travels_on_the_comb_network(make_records, fresh, tmp_path):
    records = [dataclasses.replace(r, groups={"machine": r.specimen[-1]}) for r in make_records(seconds=3.0)]
    bearingjax.train(records, tmp_path / "model", seeds=1)
    model = bearingjax.load_model(tmp_path / "model")
    assert model.ensembles[1].input.name == "combs" and model.ensembles[1].held_out["accuracy"] > 0.8
    found = bearingjax.diagnose(lfilter([1], [1, -1.2, 0.8], fresh[2].signal), model, rate=12_000, rpm=1650)
    assert found.verdict == "outer" and "fault orders alone" in found.reason


def test_a_wrong_speed_does_not_make_a_fault_healthy(model, fresh):
    for record, rpm in itertools.product(fresh[1:], (1400, 1950)):
        assert bearingjax.diagnose(record.signal, model, rate=12_000, rpm=rpm).verdict != "healthy"


def test_one_bad_file_among_many(folder, fresh, command, tmp_path):
    soundfile.write(tmp_path / "good.wav", fresh[1].signal, 12_000, "FLOAT")
    soundfile.write(tmp_path / "short.wav", fresh[1].signal[:500], 12_000, "FLOAT")
    soundfile.write(tmp_path / "slow.wav", fresh[1].signal, 4000, "FLOAT")
    (tmp_path / "empty.wav").touch()
    names = ["short.wav", "slow.wav", "empty.wav", "absent.wav", "good.wav"]
    done = command("diagnose", *names, "--model", folder, "--json", status=2, cwd=tmp_path)
    rows = list(map(json.loads, done.stdout.splitlines()))
    assert [row["file"] for row in rows] == names and rows[-1]["verdict"] == "inner"
    assert (
        "shorter than" in rows[0]["error"] and "too low" in rows[1]["error"] and done.stderr.count("\n") == 4
    )


def test_a_trained_model_diagnoses_without_importing_jax(folder, fresh, command, tmp_path):
    for seconds in (2, 3, 17):
        soundfile.write(
            tmp_path / f"{seconds}.wav", np.resize(fresh[1].signal, 12_001 * seconds), 12_000, "FLOAT"
        )
    logging = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = command("diagnose", *tmp_path.glob("*.wav"), "--model", folder, "--rpm=1650", env=logging)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout.count("Votes") == 3 and "numpy" in imported and "jax" not in imported


@pytest.mark.parametrize(
    ("name", "kind"), [("linear", "fused"), ("order_net", "orders"), ("comb_net", "combs")]
)
def test_numpy_gives_the_logits_that_flax_does(name, kind):
    network, rng = (
        Network(model_component(name, {}), make_input(kind, 12_000, 4096, 2), 3),
        np.random.default_rng(0),
    )
    features = rng.standard_normal((5, *network.input.shape), np.float32)
    variables = jax.device_get(network.model(3).init(jax.random.key(0), features, False))
    variables["params"] = jax.tree.map(
        lambda zeros: rng.standard_normal(zeros.shape, np.float32), variables["params"]
    )
    expected = jax.jit(network.logits)(variables, features)
    np.testing.assert_allclose(network.numpy_logits(variables, features), expected, atol=1e-3)
    assert (
        dataclasses.replace(network, model=model_component(name, {"cosine_scale": 9.0})).numpy_logits is None
    )


def assert_export_matches(model, path, with_speed, signal):
    ensemble = bearingjax.export_model(model, path, with_speed)
    exported = jax.export.deserialize(bytearray(path.read_bytes()))
    for count in (1, 3):
        windows = np.stack([signal[100 * i :][: ensemble.points] for i in range(count)])
        known = np.full(count, 1650, np.float32), np.tile(np.float32(model.bearing), (count, 1))
        np.testing.assert_allclose(
            exported.call(windows, *known[: 2 * with_speed]),
            ensemble.probabilities(windows, np.column_stack(known)),
            atol=1e-4 if with_speed else 1e-5,  # Through order features, one ulp of the input moves it 1e-5.
        )


@pytest.mark.parametrize("with_speed", [False, True])
def test_the_export_matches_at_any_batch_size(model, fresh, with_speed, tmp_path):
    assert_export_matches(model, tmp_path / "model.hlo", with_speed, fresh[1].signal)


def test_a_network_is_saved_from_an_experiment_and_exported(folder, fresh, tmp_path):
    settings = {
        "seeds": 2,
        "train.epochs": 6,
        "data.name": "manifest",
        "data.path": str(folder.parent / "data/manifest.csv"),
        "methods": ("oversample",),
    }
    bearingjax.run(bearingjax.load_config("dyncw_all_conditions", settings), tmp_path / "work")
    assert main(["save", str(tmp_path / "work"), "--out", str(tmp_path / "model")]) == 0
    model = bearingjax.load_model(tmp_path / "model")
    assert [bearingjax.diagnose(r.signal, model, rate=r.rate).verdict for r in fresh] == [
        r.label for r in fresh
    ]
    assert_export_matches(model, tmp_path / "model.hlo", False, fresh[1].signal)


def test_calibration_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = 2 * rng.standard_normal((5000, 3))
    assert temperature(4 * logits, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)) == pytest.approx(
        4, rel=0.1
    )


def test_a_model_is_not_overwritten_unasked(folder, refusal):
    table = folder.parent / "data/manifest.csv"
    assert "already holds a model" in refusal("train", table, "--out", folder)
    assert "not a model" in refusal("train", table, "--out", table.parent, "--overwrite")


def test_unusable_training_data_leaves_nothing(make_records, write_manifest, refusal, tmp_path):
    records = make_records(specimens=1)
    short = [*records[:-2], *(dataclasses.replace(one, signal=one.signal[:300]) for one in records[-2:])]
    for given, cause in [(records[:2], "one class only"), (short, f"{records[-2].name} lasts")]:
        assert cause in refusal(
            "train", write_manifest(tmp_path / "data", given), "--out", tmp_path / "model"
        )
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("weights.npz", lambda data: data[:500], "damaged"),
        ("model.json", lambda data: data[:50], "cannot read"),
        ("model.json", lambda data: data.replace(b'"classes"', b'"c"'), "damaged"),
        ("model.json", lambda data: data.replace(b'"outer"\n', b'"outer", "ball"\n'), "damaged"),
        ("model.json", lambda data: data.replace(b'"format": 1', b'"format": 99'), "format 99"),
    ],
)
def test_a_damaged_model(name, damage, cause, fresh, refusal, tmp_path):
    copy = shutil.copytree(FORMAT_1, tmp_path / "model")
    (copy / name).write_bytes(damage((copy / name).read_bytes()))
    np.save(tmp_path / "x.npy", fresh[0].signal)
    assert cause in refusal("diagnose", tmp_path / "x.npy", "--rate=12000", "--model", copy)


def test_a_model_of_format_1_opens_and_answers_as_it_did():
    """The model was trained on simulated data; `answers.npz` holds windows and what it made of them."""
    model, stored = bearingjax.load_model(FORMAT_1), np.load(FORMAT_1 / "answers.npz")
    assert model.classes == ["healthy", "inner", "outer"] and len(model.ensembles) == 3
    for ensemble, expected in zip(model.ensembles, stored["probabilities"], strict=True):
        found = ensemble.probabilities(
            stored["windows"][:, : ensemble.points], np.column_stack([stored["rpm"], stored["bearing"]])
        )
        np.testing.assert_allclose(found, expected, atol=5e-3)


def test_hit_at_a_speed_it_never_saw(real_data, tmp_path):
    records = manifest.load(real_data / "hit/location.csv")
    model = bearingjax.train(
        [dataclasses.replace(r, bearing=None) for r in records if r.rpm != 900], tmp_path / "model", seeds=4
    )
    for record in (r for r in records if r.rpm == 900):
        soundfile.write(tmp_path / "x.wav", resample_poly(record.signal, 441, 512), 44_100, "FLOAT")
        (tmp_path / "x.csv").write_text(
            "\n".join(
                f"{i / 51_200:.8f};{10 * x:.6g}" for i, x in enumerate(record.signal[:100_000])
            ).replace(".", ",")
        )
        for file in ("x.wav", "x.csv"):
            assert bearingjax.diagnose(tmp_path / file, model).verdict == record.label
    other_rig = manifest.load(real_data / "mfpt/manifest.csv")
    for record in [*manifest.load(real_data / "adi/manifest.csv", channel="x")[::3], *other_rig]:
        found = bearingjax.diagnose(record.signal, model, rate=record.rate)
        assert found.verdict in (record.label, "uncertain"), record.name
