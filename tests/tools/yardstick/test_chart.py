import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

HERE = Path(__file__).parent
CHART = HERE.parents[2] / "tools/yardstick/chart.py"
FIXTURE = HERE / "fixtures/made_up.json"


def run(out, *files):
    return subprocess.run([sys.executable, CHART, *files, "--out", out], capture_output=True, text=True)


def draw(tmp_path, *files):
    """Gives the chart's texts, and each dot's place by its title."""
    assert run(tmp_path / "chart.svg", *files).returncode == 0
    chart = ElementTree.parse(tmp_path / "chart.svg")
    dots = {dot[0].text: (float(dot.get("cx")), float(dot.get("cy"))) for dot in chart.findall("{*}circle")}
    return [text.text for text in chart.findall("{*}text")], dots


def another_run(path, speedup=0.5, **fields):
    document = json.loads(FIXTURE.read_text()) | fields
    document["results"][0]["speedup"] = speedup
    path.write_text(json.dumps(document))
    return path


def test_each_case_is_a_dot_on_its_ops_line(tmp_path):
    texts, dots = draw(tmp_path, FIXTURE)
    assert list(dots) == ["matmul/small: 0.50", "matmul/large: 8.00", "softmax/a<b: 1.00"]
    half, eight, one = dots.values()
    assert half[1] == eight[1] < one[1]
    assert eight[0] - one[0] == pytest.approx(3 * (one[0] - half[0]), abs=0.5)
    assert texts[-4:] == ["matmul", "2.00", "softmax", "1.00"]
    assert texts[0].endswith("on A & B")
    assert texts[1] == "Each dot is one of 3 cases. tilegym failed on 1 more."


def test_several_runs_give_the_median(tmp_path):
    runs = [another_run(tmp_path / f"{speedup}.json", speedup) for speedup in (0.7, 3)]
    assert "matmul/small: 0.70" in draw(tmp_path, FIXTURE, *runs)[1]


def test_bad_files_are_refused_and_the_old_chart_stays(tmp_path):
    out, cut = tmp_path / "chart.svg", tmp_path / "cut.json"
    out.write_text("old")
    cut.write_text(FIXTURE.read_text()[:100])
    for file, reason in [
        (another_run(tmp_path / "other.json", gpu="C"), "different GPUs: A & B, C"),
        (cut, "cut.json is not what peers.py"),
        (tmp_path / "absent.json", "No such file"),
    ]:
        result = run(out, FIXTURE, file)
        assert result.returncode == 1
        assert reason in result.stderr
    assert out.read_text() == "old"
