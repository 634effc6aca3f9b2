"""What tilegym_llm shows a person: its progress, and the benchmark's table."""

import contextlib
import os
import pty
import re
import subprocess

import pytest
from llm_support import PROGRAM, run, save_random_model


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 2, "num_key_value_heads": 1}
    return save_random_model(tmp_path_factory.mktemp("model"), model_type="llama", **sizes)


def test_progress_shows_only_on_a_terminal_and_leaves_no_trace(folder):
    command = [PROGRAM, folder, "--ids", "1,2,3", "--max-tokens", "4"]
    piped = subprocess.run(command, capture_output=True, check=True)
    assert b"\r" not in piped.stderr

    screen, terminal = pty.openpty()
    shown = b""
    with subprocess.Popen(command, stdout=terminal, stderr=terminal), contextlib.suppress(OSError):
        os.close(terminal)
        while more := os.read(screen, 4096):  # it fails once the program has ended
            shown += more
    os.close(screen)
    assert b"loading weights: 0% of" in shown
    assert b"compiling kernels" in shown
    line = b""
    for written in shown.split(b"\n")[0].split(b"\r"):
        line = written + line[len(written) :]
    assert line.strip() == piped.stdout.strip()


def test_the_benchmark_counts_bytes_and_flops(folder):
    command = [PROGRAM, folder, "--benchmark", "--batch", "3"]
    table = subprocess.run(command, capture_output=True, check=True, text=True).stdout

    def numbers(after):
        return [
            float(each) for each in re.findall(r"\d[\d.]*(?:e[-+]\d+)?", re.search(after + "(.*)", table)[1])
        ]

    lengths = [512, 1145, 754]
    weights = run(folder, "--ids", 1, "--max-tokens", 1, "--dtype", "bf16")["weight_bytes"] - 301 * 64 * 2
    token = 2 * 2 * 32 * 2  # layers, a key and a value, the head's size, bytes
    for batch, keys in (
        (1, 128 + 4 + 64.5),
        (3, sum(lengths) + 3 * (4 + 16.5)),
    ):  # the mean over the timed steps
        tokens, rate, share = numbers(f"bf16 +decode +batch {batch} ")
        assert rate * 1e9 == pytest.approx(tokens / batch * (weights + keys * token), rel=5e-3)
        assert share == pytest.approx(100 * rate / numbers("a copy moves")[0], abs=0.1)
    tokens, rate, count = numbers("prefill +batch 3 ")
    products = 2 * 64 * (64 + 32 + 32 + 64 + 3 * 64)
    flops = sum(2 * (n * products + 2 * n * (n + 1) * 64 + 301 * 64) for n in lengths)
    assert count == sum(lengths)
    assert rate * 1e12 == pytest.approx(flops * tokens / count, rel=5e-3)
    speeds = [numbers(f"{name} +decode +batch 1 ")[0] for name in ("int4", "bf16")]
    assert numbers("int4 decodes")[0] == pytest.approx(speeds[0] / speeds[1], abs=0.02)
