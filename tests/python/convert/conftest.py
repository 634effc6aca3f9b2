"""Converted kernels run on the GPU if there is one, and otherwise in Triton's interpreter."""

import os
import re
from pathlib import Path

import pytest
import torch

from tilegym_c.__main__ import main

FIXTURES = Path(__file__).parent / "fixtures"

if not torch.cuda.is_available():
    os.environ.setdefault("TRITON_INTERPRET", "1")


@pytest.fixture(scope="session")
def converted_file(tmp_path_factory):
    """Gives a converted fixture's path. TILEGYM_CONVERTED_DIR keeps them, for a machine without libcst."""
    folder = Path(os.environ.get("TILEGYM_CONVERTED_DIR") or tmp_path_factory.mktemp("converted"))

    def convert(name, *flags):
        path = folder / f"{'_'.join([name, *re.findall('[a-z]+', ' '.join(flags))])}.py"
        if not path.exists():
            assert main(["convert", str(FIXTURES / f"{name}.py"), "-o", str(path), *flags]) == 0
        return path

    return convert
