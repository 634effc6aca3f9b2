import os
from pathlib import Path
from typing import Any

import pytest

import tilegym_c


def pytest_itemcollected(item: pytest.Function) -> None:
    if "gpu" in item.fixturenames:
        item.add_marker("gpu")


@pytest.fixture(scope="session")
def plugin_path() -> Path:
    """In the build folder that holds the package, unless TILEGYM_BUILD_DIR names one."""
    build = os.environ.get("TILEGYM_BUILD_DIR") or Path(tilegym_c.__file__).parents[2]
    return Path(build, "lib", "libpython_probes.so")


@pytest.fixture(scope="session")
def probes(plugin_path: Path) -> None:
    tilegym_c.load_plugin(plugin_path)


@pytest.fixture(scope="session")
def torch() -> Any:
    return pytest.importorskip("torch")


@pytest.fixture(scope="session")
def gpu(torch: Any) -> str:
    if not torch.cuda.is_available():
        pytest.skip("PyTorch finds no GPU")
    return "cuda"


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request: pytest.FixtureRequest) -> Any:
    return "cpu" if request.param == "cpu" else request.getfixturevalue("gpu")


@pytest.fixture(params=["c_api", "capsules"])
def tensor_type(request: pytest.FixtureRequest, torch: Any) -> Any:
    """torch.Tensor, and a stand-in for that of a PyTorch from before DLPack's C functions."""
    if request.param == "c_api":
        return torch.Tensor
    return type("OlderTensor", (torch.Tensor,), {"__dlpack_c_exchange_api__": None})
