import io
import struct
import subprocess
import sys
import zipfile

import h5py
import nptdms
import numpy as np
import openpyxl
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
    pyuff.UFF(str(path)).write_datasets(
        record | nodes | axes | {"ordinate_spec_data_type": 12}, mode="overwrite"
    )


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


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("run/acc", data=X).attrs.update({"sample_rate": 8000, "unit": "g"})
        file.create_dataset("run/speed", data=Y[:100]).attrs["sample_rate"] = 400


def write_workbook(path):
    book = openpyxl.Workbook()
    book.active.append(["Operator", "A. N.", 3, 4])
    sheet = book.create_sheet("data")
    for row in [["Rig 3"], [], ["Time (s)", "Drive end (g)"], *np.c_[TIMES, X].tolist()]:
        sheet.append(row)
    book.save(path)


def write_object(path, **others):
    """A MATLAB 5 file with a table, which SciPy cannot write."""

    def element(kind, data):
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    def matrix(kind, *parts):
        return element(14, element(6, struct.pack("<II", kind, 0)) + b"".join(parts))

    handle = element(6, struct.pack("<6I", 0xDD000000, 2, 1, 1, 1, 1))
    handle = matrix(13, element(5, struct.pack("<ii", 6, 1)), element(1, b""), handle)
    scipy.io.savemat(path, others)
    with path.open("ab") as file:
        file.write(matrix(17, *(element(1, text) for text in (b"T", b"MCOS", b"table")), handle))


WRITERS = {
    "groups.h5": write_hdf5,
    "sheets.xlsx": write_workbook,
    "record.ufb": write_uff,
    "interval.mat": lambda path: scipy.io.savemat(path, {"Tinterval": 1 / 8000, "A": X}, format="4"),
    "increment.mat": lambda path: scipy.io.savemat(
        path, {"Signal": {"x_values": {"increment": 1 / 8000}, "y_values": {"values": X}}}
    ),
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


@pytest.mark.parametrize("name", ["a.npz", "a.mat", "a.h5"])
@pytest.mark.parametrize("shape", [(300_000_000,), (60, 10_000_000)])
def test_a_small_file_that_unpacks_past_the_limit_is_refused_from_its_header(tmp_path, name, shape):
    path = tmp_path / name
    if name == "a.npz":
        header = io.BytesIO()
        np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": shape})
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("x.npy", header.getvalue())
    else:
        write_mat73(path)
        with h5py.File(path, "a") as file:
            file.create_dataset("run/x", shape, "f8")
    with pytest.raises(InputError, match=r"over th.* limit"):
        read_signal(path)


def test_a_workbook_with_a_far_cell_is_refused_from_its_header(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["AZ500000"] = 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="AZ500000, over the limit"):
        read_signal(tmp_path / "a.xlsx")


def test_a_matlab_object_is_no_signal(tmp_path):
    write_object(tmp_path / "a.mat", fs=8000)
    with pytest.raises(InputError, match="MATLAB objects"):
        read_signal(tmp_path / "a.mat")
    write_object(tmp_path / "a.mat", fs=8000, x=X)
    assert read_signal(tmp_path / "a.mat").channels == ["x"]
    write_mat73(tmp_path / "b.mat")
    with h5py.File(tmp_path / "b.mat", "a") as file:
        del file["run/signal"]
        file["T"] = np.array([[0xDD000000, 2, 1, 1, 1, 1]], np.uint32)
        file["#subsystem#/MCOS"] = np.arange(500, dtype=np.uint8)
    with pytest.raises(InputError, match="MATLAB objects"):
        read_signal(tmp_path / "b.mat")


def test_a_rate_in_one_struct_says_nothing_of_another(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"fast": {"x": X, "fs": 8000}, "slow": {"x": Y}})
    with pytest.raises(InputError, match="states no sampling rate"):
        read_signal(tmp_path / "a.mat", "slow")


def test_arrays_of_one_length_keep_their_own_time_vectors(tmp_path):
    np.savez(tmp_path / "a.npz", t1=TIMES, a=X, t2=2 * TIMES, b=Y)
    assert [read_signal(tmp_path / "a.npz", name).rate for name in "ab"] == [8000, 4000]
    np.savez(tmp_path / "a.npz", a=X, b=Y, t1=TIMES, t2=2 * TIMES)
    with pytest.raises(InputError, match="rates conflict"):
        read_signal(tmp_path / "a.npz", "b")


def test_a_stored_step_is_exact(tmp_path):
    np.savez(tmp_path / "a.npz", x=X, dt=0.0001)
    with pytest.raises(InputError, match="conflicts"):
        read_signal(tmp_path / "a.npz", rate=12000)


def test_tdms_x_units(tmp_path):
    axes = {"acc": ("Time", "ms"), "spectrum": ("Frequency", "Hz")}
    with nptdms.TdmsWriter(str(tmp_path / "a.tdms")) as writer:
        for name, (x_name, unit) in axes.items():
            properties = {
                "wf_increment": 0.125,
                "wf_xname": x_name,
                "wf_xunit_string": unit,
                "unit_string": "g",
            }
            writer.write_segment([nptdms.ChannelObject("rig", name, X, properties)])
    signal = read_signal(tmp_path / "a.tdms", "acc")
    assert (signal.rate, signal.unit) == (8000, "g")
    with pytest.raises(InputError, match="runs over 'Frequency Hz'"):
        read_signal(tmp_path / "a.tdms", "spectrum", rate=8000)


def write_two_rate_lvm(path, x_columns, x_unit="s", per_second=1):
    """2000 samples of `fast` at 8 kHz, and 500 of `slow` at 2 kHz."""
    gap = "\t\t" if x_columns == "Multi" else "\t"
    settings = {
        "Samples": (2000, 500),
        "Y_Unit_Label": ("g", "V"),
        "X_Unit_Label": (x_unit, x_unit),
        "Delta_X": (per_second / 8000, per_second / 2000),
    }
    lines = [
        "LabVIEW Measurement\t",
        f"X_Columns\t{x_columns}",
        "***End_of_Header***\t",
        "\t",
        f"Channels\t2{gap}\t",
    ]
    lines += [f"{key}\t{one}{gap}{other}\t" for key, (one, other) in settings.items()]
    lines += [
        "***End_of_Header***\t\t",
        "X_Value\tfast\t" + "X_Value\t" * (x_columns == "Multi") + "slow\tComment",
    ]
    for i, time in enumerate(TIMES * per_second):
        slow = [f"{4 * time:.6f}", str(Y[i])] if i < 500 else ["", ""]
        lines.append(
            "\t".join([f"{time:.6f}" * (x_columns != "No"), str(X[i]), *slow[x_columns != "Multi" :]])
        )
    path.write_text("\n".join(lines) + "\n")


@pytest.mark.parametrize("x_columns", ["No", "One", "Multi"])
@pytest.mark.parametrize(("x_unit", "per_second"), [("s", 1), ("ms", 1000)])
def test_each_lvm_channel_has_its_own_rate_length_and_unit(tmp_path, x_columns, x_unit, per_second):
    write_two_rate_lvm(tmp_path / "a.lvm", x_columns, x_unit, per_second)
    fast, slow = read.read_channels(tmp_path / "a.lvm")
    assert (fast.rate, fast.unit, slow.rate, slow.unit) == (8000, "g", 2000, "V")
    np.testing.assert_array_equal(fast.samples, X)
    np.testing.assert_array_equal(slow.samples, Y[:500])


def test_an_lvm_spectrum_is_refused(tmp_path):
    write_two_rate_lvm(tmp_path / "a.lvm", "One", "Hz")
    with pytest.raises(InputError, match="not over time"):
        read_signal(tmp_path / "a.lvm", 1)


def test_a_wav_whose_sizes_were_never_filled_in(tmp_path):
    soundfile.write(tmp_path / "a.wav", X, 8000)
    contents = bytearray((tmp_path / "a.wav").read_bytes())
    contents[4:8], contents[40:44] = struct.pack("<I", 36), bytes(4)
    (tmp_path / "a.wav").write_bytes(contents)
    np.testing.assert_allclose(read_signal(tmp_path / "a.wav").samples, X, atol=1e-4)


@pytest.mark.parametrize("name", ["groups.h5", "sheets.xlsx"])
def test_a_stated_unit(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert read_signal(tmp_path / name).unit == "g"


def test_binary_formats_import_nothing_slow(tmp_path):
    paths = [tmp_path / name for name in ("scalar.mat", "named.npz", "rows.npy", "float.WAV")]
    for path in paths:
        WRITERS[path.name](path)
    script = (
        "import sys; from bearingjax.io.read import read_signal; list(map(read_signal, sys.argv[1:]));"
        "print({'pandas', 'scipy.signal', 'jax', 'bs4'} & set(sys.modules))"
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
        ("uff58b_acceleration.uff", 3, 3200, lambda path: pyuff.UFF(str(path)).read_datasets()[2]["data"]),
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
