import re

import pytest

from focusrange import load_calibration, load_result
from focusrange.cli import run

TRUE_MM = {"star": 370, "ring": 530, "board": 620, "wall": 850}


def test_the_demo_finds_every_object_at_its_distance_and_keeps_its_files(tmp_path, capsys):
    assert run(["demo", "-o", str(tmp_path / "demo"), "--quiet"]) == 0
    rows = re.findall(r"^(\w+) +([\d.]+) ± ([\d.]+) +([\d.]+)", capsys.readouterr().out, re.M)
    assert {name for name, *_ in rows} == {"ball", *TRUE_MM}
    for name, *lengths in rows:
        found, plus_minus, true = map(float, lengths)
        assert found == pytest.approx(true, rel=0.007)
        assert found == pytest.approx(TRUE_MM.get(name, true), rel=0.01)
        assert 0 < plus_minus < 0.02 * true
    assert load_calibration(tmp_path / "demo/calibration.json").perspective
    assert len(load_result(tmp_path / "demo/scan/result").objects) == len(rows)


def test_the_demo_keeps_off_a_users_files(tmp_path, capsys):
    (tmp_path / "calibration.json").write_text("mine")
    assert run(["demo", "-o", str(tmp_path)]) == 2
    assert "calibration.json" in capsys.readouterr().err
    assert (tmp_path / "calibration.json").read_text() == "mine"
