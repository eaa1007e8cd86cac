import subprocess
import sys

import h5py
import nptdms
import numpy as np
import pandas as pd
import pytest
import pyuff
import scipy.io
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from bearingjax.errors import InputError
from bearingjax.io import channel, read
from bearingjax.io.read import read_signal

X, Y = np.random.default_rng(0).uniform(-1, 1, size=(2, 2000)).astype(np.float32)
TIMES = np.arange(2000) / 8000


def write_mat73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in {"run/signal": X[None], "run/fs": [[8000.0]]}.items():
            file.create_dataset(name, data=value).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def write_tdms(path):
    with nptdms.TdmsWriter(str(path)) as writer:
        writer.write_segment(
            [
                nptdms.ChannelObject("rig", "ai0", X, {"wf_increment": 1 / 8000}),
                nptdms.ChannelObject("rig", "speed", Y[:100], {"wf_increment": 1 / 400}),
            ]
        )


def write_uff(path):
    nodes = {"rsp_node": 1, "rsp_dir": 1, "ref_node": 1, "ref_dir": 1}
    axes = {"abscissa_spacing": 1, "abscissa_spec_data_type": 17, "orddenom_spec_data_type": 0}
    record = {"type": 58, "func_type": 1, "binary": 0, "x": TIMES, "data": X.astype(float)}
    pyuff.UFF(str(path)).write_sets(record | nodes | axes | {"ordinate_spec_data_type": 12}, mode="overwrite")


def write_lvm(path):
    text = (
        "LabVIEW Measurement\t\nSeparator\tTab\nDecimal_Separator\t,\nX_Columns\tOne\n***End_of_Header***\t\n"
    )
    for rows in np.split(np.arange(2000), 2):
        text += "\t\nChannels\t1\t\nSamples\t1000\t\nDelta_X\t0,000125\t\n"
        text += "***End_of_Header***\t\t\nX_Value\tai0\tComment\n"
        text += "".join(f"{TIMES[i]:.6f}\t{X[i]:.9f}\n".replace(".", ",") for i in rows)
    path.write_text(text)


def write_named_structs(path):
    members = [("force", Y[:125]), ("phase_current_1", Y), ("vibration_1", X)]
    axes = [("", TIMES[::16]), ("", TIMES)]
    fields = [("Name", object), ("Data", object)]
    scipy.io.savemat(path, {"run": {"X": np.array(axes, fields), "Y": np.array(members, fields)}})


WRITERS = {
    "scalar.mat": lambda path: scipy.io.savemat(
        path, {"z1": X, "Fs": 8000, "RPM": 1797, "date": [2024, 1, 5]}
    ),
    "matrix.mat": lambda path: scipy.io.savemat(path, {"data": np.c_[TIMES, X]}),
    "structs.mat": write_named_structs,
    "hdf5.mat": write_mat73,
    "rows.npy": lambda path: np.save(path, np.stack([TIMES, X])),
    "named.npz": lambda path: np.savez(path, signal=X, sample_rate=8000),
    "float.WAV": lambda path: soundfile.write(path, X, 8000, subtype="FLOAT"),
    "rf64.wav": lambda path: soundfile.write(path, X, 8000, subtype="FLOAT", format="RF64"),
    "deep.flac": lambda path: soundfile.write(path, X, 8000, subtype="PCM_24"),
    "two_rates.tdms": write_tdms,
    "record.uff": write_uff,
    "segments.lvm": write_lvm,
    "stamps.parquet": lambda path: pd.DataFrame({"x": X}, pd.to_datetime(TIMES, unit="s")).to_parquet(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_its_samples_and_rate(tmp_path, name):
    WRITERS[name](tmp_path / name)
    signal = read_signal(tmp_path / name)
    np.testing.assert_allclose(signal.samples, X, atol=1e-6)
    assert (signal.rate, signal.samples.dtype) == (8000, np.float32)
    assert [file.name for file in tmp_path.iterdir()] == [name]
    with pytest.raises(InputError, match="conflicts"):
        read_signal(tmp_path / name, rate=12000)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("share", [0, 0.002, 0.6])
def test_an_empty_or_truncated_file_is_refused(tmp_path, name, share):
    path = tmp_path / name
    WRITERS[name](path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=f"{name}: .*(empty|truncated)"):
        read_signal(path)


@given(suffix=st.sampled_from(read.SUFFIXES), contents=st.binary(min_size=20, max_size=300))
def test_junk_is_refused_in_one_line(tmp_path_factory, suffix, contents):
    path = tmp_path_factory.getbasetemp() / f"junk{suffix}"
    path.write_bytes(contents)
    with pytest.raises(InputError, match=r"\A[^\n]*\Z"):
        read_signal(path)


@pytest.mark.parametrize("wanted", ["X1_FE_time", "fe", 2, "2"])
def test_a_channel_is_chosen_by_name_part_or_number(tmp_path, wanted):
    scipy.io.savemat(tmp_path / "a.mat", {"X1_DE_time": X, "X1_FE_time": Y, "X1RPM": 1797})
    signal = read_signal(tmp_path / "a.mat", wanted, 12000)
    np.testing.assert_array_equal(signal.samples, Y)
    assert signal.channels == ["X1_DE_time", "X1_FE_time"]


def test_a_stereo_file_needs_a_channel(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.c_[X, Y], 8000, subtype="FLOAT")
    np.testing.assert_array_equal(read_signal(tmp_path / "a.wav", 2).samples, Y)
    with pytest.raises(InputError, match="several channels"):
        read_signal(tmp_path / "a.wav")


def test_each_struct_has_its_own_rate(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"fast": {"x": X, "fs": 8000}, "slow": {"x": Y, "fs": 500}})
    assert [read_signal(tmp_path / "a.mat", name).rate for name in ("fast", "slow")] == [8000, 500]


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.r_[X[:5], np.nan, X], "sample 6"),
        (np.array([*X[:5], 1e300]), "sample 6"),
        (np.zeros(0), "no samples"),
        (np.zeros((100, 200)), "no vector"),
        (X * 1j, "no vector"),
    ],
)
def test_unusable_arrays(tmp_path, array, message):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=message):
        read_signal(tmp_path / "a.npy", rate=8000)


def test_missing_and_unknown_files(tmp_path):
    (tmp_path / "a.pdf").write_text("x")
    for name, message in {"b.wav": "no such file", "a.pdf": "the formats are", ".": "folder"}.items():
        with pytest.raises(InputError, match=message):
            read_signal(tmp_path / name)


def test_size_limits(tmp_path, monkeypatch):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(300_000_000)
    soundfile.write(tmp_path / "a.wav", X, 8000)
    monkeypatch.setattr(channel, "MAX_SAMPLES", 1000)
    for name in ("a.csv", "a.wav"):
        with pytest.raises(InputError, match="limit"):
            read_signal(tmp_path / name)


def test_binary_formats_import_nothing_slow(tmp_path):
    paths = [tmp_path / name for name in ("scalar.mat", "rows.npy", "float.WAV")]
    for path in paths:
        WRITERS[path.name](path)
    script = (
        "import sys; from bearingjax.io.read import read_signal; list(map(read_signal, sys.argv[1:]));"
        "print({'pandas', 'scipy.signal', 'jax'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, *paths], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("name", "wanted", "rate", "expected"),
    [
        (
            "coco80_header_block_REC3603_ch2.txt",
            None,
            25600,
            lambda path: np.loadtxt(path, skiprows=16)[:, 1],
        ),
        ("femto_semicolon_no_header.csv", 2, 25600, lambda path: np.loadtxt(path, delimiter=";")[:, 5]),
        ("labview_3ch.lvm", "m_1", 1024, lambda path: np.loadtxt(path, skiprows=22)[:, 1]),
        ("uff58b_acceleration.uff", 3, 3200, lambda path: pyuff.UFF(str(path)).read_sets()[2]["data"]),
        (
            "cdaq_accelerometer_10khz.tdms",
            None,
            10000,
            lambda path: nptdms.TdmsFile(path)["Acc"].channels()[0][:],
        ),
    ],
)
def test_files_as_instruments_save_them(real_data, name, wanted, rate, expected):
    path = real_data / "formats" / name
    signal = read_signal(path, wanted)
    np.testing.assert_array_equal(signal.samples, expected(path).astype(np.float32))
    assert signal.rate == pytest.approx(rate, rel=1e-3)
