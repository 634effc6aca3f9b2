"""What tools/test takes for a failure."""

import subprocess
from pathlib import Path

import pytest

NO_GPU = "no NVIDIA driver is installed"


def run(function, *arguments):
    script = f'set -euo pipefail; source tools/lib/checks.sh; {function} "$@"'
    command = ["bash", "-c", script, "bash", *arguments]
    return subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("reason", "why_no_gpu", "status"),
    [
        (f"nothing ran: {NO_GPU}", NO_GPU, 0),
        ("test was skipped", NO_GPU, 0),
        ("only with --all", "", 0),
        ("NVRTC is not installed", NO_GPU, 1),
        ("cuBLAS is not installed", "", 1),
    ],
)
def test_a_skip_fails_unless_it_needs_a_gpu(tmp_path, reason, why_no_gpu, status):
    results = tmp_path / "results.tap"
    results.write_text(f"ok - add::host (0.10s)\nok - add::other  # SKIP {reason}\n")
    result = run("check_skips", results, why_no_gpu)
    assert result.returncode == status
    assert result.stdout == (f"skipped: add::other: {reason}\n" if status else "")


def test_a_missing_page_is_written_and_fails(tmp_path):
    pages, generated = tmp_path / "pages", tmp_path / "generated"
    pages.mkdir()
    generated.mkdir()
    (pages / "README.md").write_text("no op\n")
    (generated / "README.md").write_text("add\n")
    (generated / "add.md").write_text("a + b\n")
    assert run("check_op_pages", pages, generated).returncode == 1
    assert (pages / "add.md").read_text() == "a + b\n"
    assert run("check_op_pages", pages, generated).returncode == 0
