"""The rule of tests/conftest.py."""

import shutil
import subprocess
import sys
from pathlib import Path

TESTS = """
import pytest

@pytest.mark.gpu
def test_on_a_gpu(): pytest.skip("no GPU")

def test_in_the_body(): pytest.skip("why")

@pytest.mark.skipif(True, reason="why")
def test_by_a_mark(): pass
"""


def test_only_a_test_that_needs_a_gpu_may_skip(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "conftest.py", tmp_path)
    (tmp_path / "test_some.py").write_text(TESTS)
    (tmp_path / "test_all.py").write_text("import pytest\npytest.importorskip('no_such_module')\n")
    command = [sys.executable, "-m", "pytest", "--continue-on-collection-errors", "-W", "ignore"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "1 failed, 1 skipped, 2 errors" in result.stdout
    assert result.returncode == 1
