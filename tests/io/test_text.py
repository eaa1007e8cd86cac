import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bearingjax.errors import InputError
from bearingjax.io.read import read_signal

X, Y = np.random.default_rng(0).normal(size=(2, 400)).round(5)
TIMED = [f"{i / 12000:.7f},{x:.5f}" for i, x in enumerate(X)]
PLAIN = [f"{x:.5f}" for x in X]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "signal.csv"

    def write_and_read(lines, *, encoding="utf-8", newline="\n", **options):
        path.write_bytes((newline.join(lines) + newline).encode(encoding))
        return read_signal(path, **options)

    return write_and_read


def assert_is(signal, samples, rate):
    np.testing.assert_array_equal(signal.samples, samples.astype(np.float32))
    assert signal.rate == pytest.approx(rate, rel=1e-3)


@given(
    marks=st.sampled_from(
        [(",", "."), (", ", "."), (";", "."), (";", ","), ("\t", ","), ("  ", ","), ("|", ".")]
    ),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\r\r\n"]),
    preamble=st.sampled_from([[], ["Prüfstand 3, run 12", "Date: 2024-01-05", ""], ["# gain: 10"]]),
    unit=st.sampled_from([("s", 1), ("ms", 1e3), ("µs", 1e6)]),
    unit_row=st.booleans(),
    rate=st.sampled_from([1024, 12000, 25600, 51200]),
)
def test_every_way_of_saving_gives_the_same_signal(
    read, marks, encoding, newline, preamble, unit, unit_row, rate
):
    separator, decimal = marks
    titles = [["Time", "DE", "FE"], [unit[0], "g", "g"]] if unit_row else [[f"Time ({unit[0]})", "DE", "FE"]]
    rows = [[f"{v:.7f}".replace(".", decimal) for v in (i / rate * unit[1], X[i], Y[i])] for i in range(400)]
    lines = preamble + [separator.join(row) for row in titles + rows]
    signal = read(lines, encoding=encoding, newline=newline, channel="fe")
    assert_is(signal, Y, rate)
    assert signal.channels == ["DE", "FE"]


@pytest.mark.parametrize(
    "lines",
    [
        TIMED,
        ["t,x", *TIMED, "", "End of data"],
        ["t,x,", *(row + "," for row in TIMED)],
        ["t,x", *TIMED[:50], "", *TIMED[50:]],
        ["0,1", *TIMED],
        [("Record Length,400" if i == 0 else ",") + f",,{row}," for i, row in enumerate(TIMED)],
        ["Run,3", "Gain,10", *TIMED],
        [",time,x", *(f"{i},{row}" for i, row in enumerate(TIMED))],
        ["time,x,T,label", *(f"{row},20,ok" for row in TIMED)],
        ["time,accel,temp_c,rpm", *(f"{row},{20 + i % 3},{1797 + i % 2}" for i, row in enumerate(TIMED))],
        ["t,x", *('"' + row.replace(",", '","').replace(".", ",") + '"' for row in TIMED)],
        ["stamp,x", *(f"2024-01-05 12:00:0{row}" for row in TIMED)],
        ["time_ns,x", *(f"{1_700_000_000 * 10**9 + i * 10**9 // 12000},{x}" for i, x in enumerate(X))],
        [f"9;5;{7 + (i + 11800) // 12000};{(i + 11800) % 12000 / 0.012:.0f};{x}" for i, x in enumerate(X)],
        ["Sample rate: 12 kHz", *PLAIN],
        ["Sampling frequency (Hz): 12,000", "accel", "g", *PLAIN],
        ["# fs=12000", *(cell.replace(".", ",") for cell in PLAIN)],
        ["dt (ms);0,083333", "n;x", *(f"{i};{x}" for i, x in enumerate(X))],
        ["x,sample_rate", *(f"{x},12000" for x in X)],
        ["fs: 12000", ",0", *(f"{i},{x}" for i, x in enumerate(X))],
        ["fs: 12000", ",".join(PLAIN)],
    ],
    ids=lambda lines: lines[0][:30],
)
def test_ordinary_exports(read, lines):
    assert_is(read(lines), X, 12000)


@given(
    row=st.sampled_from([0, 1, 200, 398]),
    cell=st.sampled_from(["abc", "NaN", "#VALUE!", '""', "1.2.3", "about 0.1257"]),
    timed=st.booleans(),
)
def test_a_bad_cell_is_named_with_its_line(read, row, cell, timed):
    rows = list(TIMED if timed else PLAIN)
    rows[row] = f"{row / 12000:.7f},{cell}" if timed else cell
    with pytest.raises(InputError, match=f"line {row + 2}[: ]"):
        read(["time,accel" if timed else "accel", *rows], rate=12000)


@given(row=st.integers(1, 390), missing=st.integers(1, 8))
def test_a_gap_is_named_with_its_line(read, row, missing):
    with pytest.raises(InputError, match=f"line {row + 2}: 'time' has a gap"):
        read(["time,x", *TIMED[:row], *TIMED[row + missing :]])


@pytest.mark.parametrize(
    ("rate", "style", "rows"),
    [(51200, ".5f", 3000), (12000, ".3f", 3000), (1024, ".3f", 3000), (25600, ".4g", 30000)],
)
def test_a_rounded_clock_is_no_gap(read, rate, style, rows):
    samples = np.resize(X, rows)
    assert_is(
        read(["time (s),x", *(f"{i / rate:{style}},{x}" for i, x in enumerate(samples))]), samples, rate
    )


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        (PLAIN, {}, "give --rate"),
        (["time,x", *(f"{i / 12:.4f},{x}" for i, x in enumerate(X))], {}, "give --rate"),
        (TIMED, {"rate": 48000}, "48000 Hz conflicts.*12000"),
        (PLAIN, {"rate": -1}, "positive"),
        (["Sample rate: 48000", *TIMED], {}, "rates conflict"),
        (["t,x", *TIMED[:9], TIMED[10], TIMED[9], *TIMED[11:]], {}, "line 12: 't' goes backwards"),
        (["t,x", *TIMED[:100], *TIMED[99:]], {}, "line 10[123]: 't' has a gap or repeats"),
        (["t,x", *TIMED[:9], "0.00075,0,5", *TIMED[10:]], {}, "line 11 has more values"),
        (["t,x", *TIMED[:-1], "NaN,NaN"], {}, "line 401"),
        (["t,x", "ERR,ERR", *TIMED[1:]], {}, "line 2"),
        (["t,x", *TIMED[:-1], "0.03325"], {}, "line 401"),
        ([*PLAIN[:9], "", *PLAIN[9:]], {"rate": 1}, "line 10"),
        (["time", *(row.split(",")[0] for row in TIMED)], {}, "only a time or index"),
        (["a,b", *(f"{x},{y}" for x, y in zip(X, Y))], {"rate": 1}, "1 'a', 2 'b'"),
        (["a,b", *(f"({abs(x)}),{y}" for x, y in zip(X, Y))], {"rate": 1}, "1 'a', 2 'b'"),
        (TIMED, {"channel": 0}, "no channel 0"),
        (["3,14", "7,25", "2,18", "5,11"], {"rate": 1}, "one number or two"),
        (["x", "1,234", "987", "2,345", "-12"], {"rate": 1}, "thousands"),
        (["time,x"], {}, "no rows of numbers"),
    ],
)
def test_what_cannot_be_read_says_why(read, lines, options, message):
    with pytest.raises(InputError, match=message):
        read(lines, **options)


def test_a_bad_cell_in_another_channel_does_not_matter(read):
    rows = [f"{row},{'ERR' if i == 7 else Y[i]}" for i, row in enumerate(TIMED)]
    assert_is(read(["t,a,b", *rows], channel=1), X, 12000)
