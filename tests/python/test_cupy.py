"""CuPy arrays, which are always on a GPU."""

import sys
from typing import Any

import pytest

from tilegym_c import dispatch

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("probes")]


@pytest.fixture(scope="module")
def cupy() -> Any:
    module = pytest.importorskip("cupy")
    if not module.cuda.is_available():
        pytest.skip("CuPy finds no GPU")
    return module


def test_views_in_and_a_cupy_array_out(cupy: Any) -> None:
    x = cupy.arange(6, dtype="float16").reshape(2, 3)
    references = sys.getrefcount(x)
    y = dispatch("add", x, x[0, ::-1])
    assert (type(y), y.dtype, y.tolist()) == (cupy.ndarray, x.dtype, [[2, 2, 2], [5, 5, 5]])
    assert sys.getrefcount(x) == references


@pytest.mark.parametrize("is_named", [False, True])
def test_a_captured_graph_replays_on_new_data(cupy: Any, is_named: bool) -> None:
    """Work on any other stream would run at once, and be missing from the graph."""
    side = cupy.cuda.Stream(non_blocking=True)
    with side:
        x = cupy.zeros(4096, "float32")
        dispatch("probe_workspace", x)  # leaves its memory in the stream's pool, for the capture
        side.synchronize()
    side.begin_capture()
    with cupy.cuda.Stream.null if is_named else side:
        y = dispatch("probe_workspace", x, stream=side if is_named else None)
    graph = side.end_capture()
    with side:
        for value in (1, 2):
            x.fill(value)
            graph.launch(side)
            side.synchronize()
            assert y.tolist() == [4 * value] * 4096


def test_mixed_with_torch(cupy: Any, torch: Any, gpu: str) -> None:
    y = dispatch("add", torch.ones(3, device=gpu), cupy.arange(3, dtype="float32"))
    assert (type(y), y.tolist()) == (torch.Tensor, [1, 2, 3])


def test_another_library_on_the_gpu(cupy: Any) -> None:
    class Foreign:
        def __init__(self, array: Any) -> None:
            self.array = array

        def __dlpack_device__(self) -> Any:
            return self.array.__dlpack_device__()

        def __dlpack__(self, **options: Any) -> Any:
            return self.array.__dlpack__(**options)

    with cupy.cuda.Stream(non_blocking=True):
        x = Foreign(cupy.arange(3, dtype="float32"))
        assert dispatch("add", x, x, out=x).array.tolist() == [0, 2, 4]
