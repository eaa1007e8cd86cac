import collections
import concurrent.futures
import subprocess
import sys

import numpy as np
import pytest
import scipy.io

from bearingjax.bearings import CATALOGUE
from bearingjax.datasets import cwru, fetch
from bearingjax.errors import InputError


def write_record(path, number, value):
    variables = {
        f"X{number:03d}_DE_time": np.full((50, 1), value),
        f"X{number:03d}_FE_time": np.full(50, -value),
    }
    extra = {99: {"X098_DE_time": np.zeros(50)}, 105: {"X105RPM": 1790}}
    path.parent.mkdir(parents=True, exist_ok=True)
    scipy.io.savemat(path, extra.get(number, {}) | variables)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Files in CWRU's layout whose samples are the record number, negated at the fan end."""
    monkeypatch.setenv("BEARINGJAX_CACHE", str(tmp_path / "cache"))
    for entry in fetch.catalogue("cwru"):
        number = int(entry["number"])
        name = {97: "normal/097.MAT", 106: "12k/IR007_1_106.mat"}.get(number, f"{number}.mat")
        write_record(tmp_path / "cwru" / name, number, float(number))
    return tmp_path / "cwru"


def test_ten_classes_from_a_nested_folder(folder, capsys):
    records = {record.name: record for record in cwru.load(str(folder), "")}
    assert list(collections.Counter(record.label for record in records.values()).values()) == [4] * 10
    assert all(name == f"{record.signal[0]:.0f}.mat" for name, record in records.items())
    healthy, inner = records["99.mat"], records["105.mat"]
    assert (healthy.label, healthy.rate, healthy.rpm, healthy.condition) == ("healthy", 48000, 1750, "2hp")
    assert (inner.label, inner.rate, inner.rpm, inner.specimen) == ("inner-007", 12000, 1790, "de-inner-007")
    assert capsys.readouterr() == ("", "")


def test_the_other_tasks(folder):
    assert {record.label for record in cwru.load(str(folder), "four")} == {
        "healthy",
        "inner",
        "outer",
        "ball",
    }
    records = cwru.load(str(folder), "bearings")
    assert collections.Counter(record.label for record in records) == {"inner": 24, "outer": 24, "ball": 24}
    ends = {(record.specimen[:2], record.bearing, np.sign(record.signal[0])) for record in records}
    assert ends == {("de", CATALOGUE["6205"], 1), ("fe", CATALOGUE["6203"], -1)}
    with pytest.raises(InputError, match="unknown CWRU task"):
        cwru.load(str(folder), "five")


def test_prepared_data_is_reused_until_it_or_a_file_changes(folder, tmp_path, monkeypatch):
    cwru.load(str(folder), "")
    with monkeypatch.context() as patch:
        patch.delattr(cwru.matlab, "variables")
        assert cwru.load(str(folder), "")[1].signal[0] == 98
    for shard in (tmp_path / "cache").rglob("*parquet*"):
        shard.write_bytes(shard.read_bytes()[:100])
    assert cwru.load(str(folder), "")[1].signal[0] == 98
    write_record(folder / "98.mat", 98, 0.5)
    assert cwru.load(str(folder), "")[1].signal[0] == 0.5


def test_two_processes_prepare_at_once(folder):
    script = "import sys; from bearingjax.datasets import cwru; print(len(cwru.load(sys.argv[1], '')))"
    with concurrent.futures.ThreadPoolExecutor() as pool:
        outputs = pool.map(subprocess.check_output, [[sys.executable, "-c", script, folder]] * 2)
    assert [output.strip() for output in outputs] == [b"40", b"40"]


def test_missing_truncated_and_wrong_files(folder, capsys):
    path = folder / "130.mat"
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(InputError, match=r"\A[^\n]*130\.mat: truncated[^\n]*\Z"):
        cwru.load(str(folder), "")
    write_record(path, 131, 1.0)
    with pytest.raises(InputError, match="not CWRU record 130"):
        cwru.load(str(folder), "")
    path.unlink()
    with pytest.raises(InputError, match=r"lacks 1 of the 40 CWRU files: 130\.mat"):
        cwru.load(str(folder), "")
    with pytest.raises(InputError, match="not a folder"):
        cwru.load(str(path), "")
    assert capsys.readouterr() == ("", "")


def test_the_real_recordings(real_data):
    records = {record.name: record for record in cwru.load(str(real_data / "cwru"), "ten")}
    expected = scipy.io.loadmat(real_data / "cwru" / "99.mat")["X099_DE_time"].ravel().astype(np.float32)
    np.testing.assert_array_equal(records["99.mat"].signal, expected)
    assert len(records) == 40
    assert all(5 < record.seconds < 11 and 1700 < record.rpm < 1800 for record in records.values())
