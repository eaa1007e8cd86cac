import json

import numpy as np
import pytest
import scipy.stats

from bearingjax.cli.main import main

NOISE = np.random.default_rng(0).normal(size=20000)


@pytest.fixture
def inspect(tmp_path, capsys):
    def run(samples, *flags):
        np.save(tmp_path / "a.npy", samples)
        assert main(["inspect", str(tmp_path / "a.npy"), "--rate=10000", *flags]) == 0
        output = capsys.readouterr().out
        return json.loads(output) if "--json" in flags else output

    return run


def test_statistics(inspect):
    facts = inspect(NOISE + 1, "--json")
    assert (facts["rate"], facts["samples"], facts["seconds"]) == (10000, 20000, 2)
    assert facts["rms"] == pytest.approx(np.sqrt(np.mean((NOISE + 1) ** 2)))
    assert facts["kurtosis"] == pytest.approx(scipy.stats.kurtosis(NOISE, fisher=False))
    assert facts["crest_factor"] == pytest.approx(np.abs(scipy.stats.zscore(NOISE)).max())


@pytest.mark.parametrize(
    ("samples", "share"),
    [
        (NOISE, 0),
        (np.round(20 * NOISE), 0),
        (np.sin(np.arange(20000) * np.pi / 6), 0),
        (np.sin(np.arange(20000) * 0.1), 0),
        (NOISE.clip(-2, 2), 0.0455),
        (NOISE.clip(None, 2) + 1e-3 * NOISE[::-1], 0.023),
    ],
)
def test_clipping(inspect, samples, share):
    assert inspect(samples, "--json")["clipped"] == pytest.approx(share, rel=0.1)


def test_a_flat_signal_has_no_kurtosis(inspect):
    assert inspect(np.ones(100), "--json")["kurtosis"] is None
    assert "kurtosis      undefined" in inspect(np.ones(100))


def test_plot(inspect, tmp_path):
    inspect(NOISE, f"--plot={tmp_path / 'a.png'}")
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_bad_input_is_one_line_and_status_2(tmp_path, capsys):
    assert main(["inspect", str(tmp_path / "a.wav")]) == 2
    assert capsys.readouterr() == ("", f"error: {tmp_path / 'a.wav'}: no such file\n")


@pytest.mark.parametrize(("number", "is_clipped"), [(236, True), (237, True), (105, False), (97, False)])
def test_known_clipped_recordings(real_data, capsys, number, is_clipped):
    main(["inspect", str(real_data / "cwru" / f"{number}.mat"), "--channel=DE", "--rate=12000", "--json"])
    assert (json.loads(capsys.readouterr().out)["clipped"] > 0) == is_clipped
