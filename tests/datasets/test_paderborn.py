import zipfile

import numpy as np
import pytest
import scipy.io

from bearingjax.datasets import fetch, paderborn
from bearingjax.errors import InputError


def write_recording(folder, stem, samples=100):
    fields = [(name, object) for name in ("Name", "Type", "Data", "Unit", "Raster")]
    names = ["force", "phase_current_1", "phase_current_2", "speed", "temp_2_bearing_module", "torque"]
    members = [(name, 4, np.zeros(6), "", "Mech_4kHz") for name in names]
    members.append(("vibration_1", 4, np.arange(samples) % 7.0, "", "HostService"))
    times = np.array([("", 4, np.arange(samples) / 64000, "s", "HostService")], fields)
    struct = {"Info": {"Revision": 1}, "X": times, "Y": np.array(members, fields), "Description": "test"}
    folder.mkdir(parents=True, exist_ok=True)
    scipy.io.savemat(folder / f"{stem}.mat", {stem: struct})


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("BEARINGJAX_CACHE", str(tmp_path / "cache"))
    for entry in fetch.catalogue("paderborn"):
        for condition in paderborn.CONDITIONS[:2]:
            write_recording(tmp_path / "data" / entry["code"], f"{condition}_{entry['code']}_17")
    return tmp_path / "data"


def test_nine_classes_without_the_duplicates(folder, capsys):
    write_recording(folder / "KA04", "N09_M07_F10_KA04_18")
    records = {record.name: record for record in paderborn.load(str(folder), "")}
    sizes = {"inner": 3, "outer": 2, "inner+outer": 3}
    faults = {f"{part}-{size + 1}" for part, count in sizes.items() for size in range(count)}
    assert {record.label for record in records.values()} == {"healthy", *faults}
    assert len(records) == 18
    assert "skipping N09_M07_F10_KA04_18.mat" in capsys.readouterr().err
    record = records["N09_M07_F10_KI16_17.mat"]
    assert (record.label, record.specimen, record.condition) == ("inner-3", "KI16", "N09_M07_F10")
    assert (record.rate, record.rpm) == (64000, 900)
    assert record.bearing.outer == pytest.approx(4 * (1 - 6.75 / 28.55))
    np.testing.assert_array_equal(record.signal, np.arange(100) % 7)


def test_three_classes_with_one_bearing_still_in_its_archive(folder):
    pytest.importorskip("libarchive")
    # No free tool writes RAR, and libarchive goes by the contents.
    with zipfile.ZipFile(folder / "K002.rar", "w") as archive:
        for file in list((folder / "K002").iterdir()):
            archive.write(file, f"K002/{file.name}")
            file.unlink()
    specimens = {record.specimen: record.label for record in paderborn.load(str(folder), "three")}
    assert sorted(specimens.values()) == ["healthy"] * 5 + ["inner"] * 5 + ["outer"] * 5


def test_errors_name_the_cause(folder):
    scipy.io.savemat(folder / "K001" / "N15_M07_F10_K001_17.mat", {"x": np.ones(9)})
    with pytest.raises(InputError, match=r"K001_17\.mat: .*no channel vibration_1"):
        paderborn.load(str(folder), "nine")
    with pytest.raises(InputError, match="no files of the Paderborn bearings KA04"):
        paderborn.load(str(folder / "K001"), "nine")
    with pytest.raises(InputError, match="unknown Paderborn task"):
        paderborn.load(str(folder), "ten")
