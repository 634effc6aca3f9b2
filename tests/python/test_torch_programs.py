"""The example and the benchmark that train with PyTorch."""

import json
import math
import runpy
import sys
from pathlib import Path

from small_models import ALL

ROOT = Path(__file__).parents[2]


def run(monkeypatch, script, *arguments):
    monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
    runpy.run_path(str(ROOT / script), run_name="__main__")


def test_the_example_trains_through_a_plugins_op(monkeypatch, capsys, plugin_path):
    plugin = plugin_path.with_name("libtutorial_plugin.so")
    run(monkeypatch, "examples/tutorial/train.py", plugin, "--backend", "inductor" if ALL else "aot_eager")
    first, last = map(float, capsys.readouterr().out.removeprefix("the loss fell from").split("to"))
    assert first == round(math.log(4), 3)
    assert last < first / 5


def test_the_benchmark_checks_and_times_each_batch(monkeypatch, tmp_path):
    run(
        monkeypatch,
        "python/benchmarks/train_step.py",
        "--small",
        "--no-liger",
        "--json",
        tmp_path / "steps.json",
    )
    steps = json.loads((tmp_path / "steps.json").read_text())["steps"]
    batches = "whole", "right-padded", "left-padded", "packed"
    assert list(steps) == ["transformers", *(f"tilegym, {batch}" for batch in batches)]
