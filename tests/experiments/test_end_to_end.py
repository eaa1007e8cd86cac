"""The whole command, in processes of its own: devices, hosts, kills and resumption."""

import csv
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from bearingjax import results
from bearingjax.results import RunResult

ROOT = Path(__file__).parents[2]
SHORT = {
    "seeds": 3,
    "methods": "static,dynamic_sampled",
    "train.epochs": 24,
    "train.steps_per_epoch": 1,
    "train.validation_windows": 10,
    "test.windows": 20,
    "train.batch_size": 16,
    "input.seconds": 0.02,
}


def start(workdir, devices=1, env=None, **settings):
    flags = [f"--config.{key}={value}" for key, value in (SHORT | settings).items()]
    command = [sys.executable, "launch.py", "--config=configs/dyncw.py", f"--workdir={workdir}", *flags]
    env = os.environ | {"JAX_NUM_CPU_DEVICES": str(devices), "JAX_PLATFORMS": "cpu"} | (env or {})
    return subprocess.Popen(
        command, cwd=ROOT, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def finish(*processes):
    try:
        outputs = [process.communicate(timeout=400) for process in processes]
    finally:
        stop(*processes)
    assert [process.returncode for process in processes] == [0] * len(processes), outputs
    return outputs


def stop(*processes):
    for process in processes:
        process.kill()
        process.communicate()


def start_two(workdir, **settings):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        cluster = {
            "BEARINGJAX_COORDINATOR": f"127.0.0.1:{probe.getsockname()[1]}",
            "BEARINGJAX_PROCESSES": "2",
        }
    return [
        start(workdir, env=cluster | {"BEARINGJAX_PROCESS_ID": str(rank)}, **settings) for rank in range(2)
    ]


def wait_for_checkpoint(workdir, process):
    deadline = time.monotonic() + 300
    while not any(path.name.isdecimal() for path in workdir.glob("checkpoints/*/*")):
        assert process.poll() is None and time.monotonic() < deadline, process.communicate(timeout=10)
        time.sleep(0.02)


def assert_same_results(one, other, tolerance):
    pairs = list(zip(results.load_all(one, RunResult), results.load_all(other, RunResult), strict=True))
    assert len(pairs) == 6
    for a, b in pairs:
        assert (a.method, a.seed, a.split_hash) == (b.method, b.seed, b.split_hash)
        for name in ("probabilities", "train_loss", "class_weights"):
            np.testing.assert_allclose(getattr(a, name), getattr(b, name), atol=tolerance, rtol=0)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    workdir = tmp_path_factory.mktemp("unbroken")
    return workdir, *finish(start(workdir))[0]


def test_a_run_leaves_its_results(unbroken):
    workdir, summary, progress = unbroken
    with (workdir / "results.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [(row["method"], row["seed"]) for row in rows] == [
        (m, s) for m in ("static", "dynamic_sampled") for s in "012"
    ]
    assert all(row["protocol"] == "condition" and 0 < float(row["accuracy"]) <= 1 for row in rows)
    assert "dynamic_sampled - static" in summary and "SIMULATED" in summary and "left" in progress
    assert (workdir / "report.html").stat().st_size > 50_000


def test_dynamic_weights_follow_validation_f1_every_ten_epochs(unbroken):
    for run in results.load_all(unbroken[0], RunResult):
        expected = run.train_windows.sum() / (9 * run.train_windows)
        for epoch, weights, f1 in zip(run.epochs, run.class_weights, run.validation_f1):
            np.testing.assert_allclose(weights, expected, rtol=1e-5)
            if run.method == "dynamic_sampled" and epoch % 10 == 0:
                expected = expected / np.maximum(f1, 0.5)


def test_a_killed_run_resumes_to_the_same_results(unbroken, tmp_path):
    process = start(tmp_path, **{"resources.checkpoint_seconds": 0})
    try:
        wait_for_checkpoint(tmp_path, process)
    finally:
        stop(process)
    assert not (tmp_path / "results.csv").exists()
    finish(start(tmp_path))
    assert_same_results(unbroken[0], tmp_path, 0)


def test_four_devices_agree_with_one_and_more_seeds_train_only_the_new(unbroken, tmp_path):
    finish(start(tmp_path, devices=4, seeds=1))
    before = {path: path.stat().st_mtime_ns for path in tmp_path.glob("trained/*")}
    assert "training 4 runs" in finish(start(tmp_path, devices=4))[0][1]
    assert len(before) == 2 and before == {path: path.stat().st_mtime_ns for path in before}
    assert_same_results(unbroken[0], tmp_path, 1e-4)


def test_two_processes_survive_the_loss_of_one_and_agree_with_one(unbroken, tmp_path):
    writer, other = start_two(tmp_path, **{"resources.checkpoint_seconds": 0})
    try:
        wait_for_checkpoint(tmp_path, writer)
    finally:
        stop(other, writer)
    (summary, _), (silence, _) = finish(*start_two(tmp_path))
    assert "Accuracy" in summary and "Accuracy" not in silence
    assert_same_results(unbroken[0], tmp_path, 1e-4)


def test_another_configs_workdir_is_refused_untouched(unbroken):
    before = {path: path.stat().st_mtime_ns for path in unbroken[0].rglob("*")}
    process = start(unbroken[0], **{"train.epochs": 3})
    _, error = process.communicate(timeout=100)
    assert (
        process.returncode == 2 and error.count("\n") == 1 and "train.epochs is 24 there and 3 here" in error
    )
    assert before == {path: path.stat().st_mtime_ns for path in unbroken[0].rglob("*")}


def test_a_second_run_compiles_nothing(unbroken, tmp_path):
    _, log = finish(start(tmp_path, env={"JAX_DEBUG_LOG_MODULES": "jax._src.compiler"}))[0]
    assert "cache hit" in log.lower() and "cache miss" not in log.lower()
