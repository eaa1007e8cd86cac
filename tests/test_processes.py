import os
import subprocess
import sys

import pytest

from bearingjax import InputError, runtime
from bearingjax.errors import lookup
from bearingjax.processes import fresh_workers


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(runtime, "cores", lambda: 2)


def test_a_small_job_stays_in_this_process():
    with fresh_workers(1) as workers:
        assert workers.submit(os.getpid).result() == os.getpid()


def test_a_workers_refusal_and_its_death_both_name_their_cause():
    with pytest.raises(OSError, match="worker process was killed"), fresh_workers(2) as workers:
        with pytest.raises(InputError, match="bearing"):
            workers.submit(lookup, "bearing", "none", {}).result()
        workers.submit(os._exit, 1).result()


SCRIPT = """
import multiprocessing, os
from bearingjax import processes, runtime
runtime.cores = lambda: 2
def is_apart():
    with processes.fresh_workers(2) as workers:
        return workers.submit(os.getpid).result() != os.getpid()
with multiprocessing.get_context("fork").Pool(1) as daemons:
    print(daemons.apply(is_apart), is_apart())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_script_needs_no_guard_and_may_have_a_pool_of_its_own(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run(
        [sys.executable, tmp_path / "script.py"], capture_output=True, text=True, timeout=60
    )
    assert (done.stdout, done.stderr) == ("False True\n", "")
