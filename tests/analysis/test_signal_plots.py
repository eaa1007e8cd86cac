import numpy as np
import pytest

from bearingjax.analysis import diagnosis_page, signal_plots
from bearingjax.errors import InputError


def test_outline_keeps_every_peak():
    y = np.zeros(1_000_003)
    y[[17, -1]] = 5, -3
    x, heights = signal_plots.outline(np.arange(len(y)), y)
    assert len(x) == len(heights) <= 2000
    assert (heights.max(), heights.min()) == (5, -3)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("samples", [np.zeros(5), np.sin(np.arange(600_000, dtype=np.float32))])
def test_overview(tmp_path, samples):
    signal_plots.save_overview(tmp_path / "plot.svg", samples, 51_200, "$a$.wav")
    image = (tmp_path / "plot.svg").read_text(encoding="utf-8")
    assert "Waveform of $a$.wav" in image
    assert ("of the first 10.2 s" in image) == (len(samples) > 5)


def test_overview_names_a_format_it_cannot_write(tmp_path):
    with pytest.raises(InputError, match="image format 'docx'"):
        signal_plots.save_overview(tmp_path / "plot.docx", np.zeros(99), 1000, "a")


def test_diagnosis_page(tmp_path):
    hz = np.linspace(0, 900, 1800)
    faulty = {
        "file": "<b>x</b>.wav",
        "verdict": "inner",
        "confidence": 0.93,
        "reason": "a line at the inner-race frequency",
        "rpm": 1730.0,
        "envelope_hz": hz,
        "envelope": np.exp(-((hz - 156) ** 2)),
        "fault_hz": {"inner": 156.1, "outer": 103.4},
        "lines": [{"part": "inner", "harmonic": 1, "hz": 155.8, "height_db": 21.5}],
    }
    unknown = dict.fromkeys(faulty) | {"file": "b.wav", "verdict": "unsure"}
    diagnosis_page.write(tmp_path / "page.html", [faulty, unknown])
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "<b>" not in page
    assert page.count("<img") == 1
    assert all(text in page for text in ["&lt;b&gt;x", "155.8", "21.5", "outer 103.4 Hz", "unsure"])
