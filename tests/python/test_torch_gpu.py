"""Streams, graphs and memory, with PyTorch on a GPU."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest

from tilegym_c import ArgumentError, DeviceError, dispatch

pytestmark = pytest.mark.usefixtures("gpu", "probes")

STALL_CYCLES = 100_000_000


@pytest.mark.parametrize("chosen_by", ["context", "object", "handle"])
def test_work_waits_its_turn_on_a_side_stream(torch: Any, tensor_type: Any, chosen_by: str) -> None:
    x = torch.zeros(4096, device="cuda").as_subclass(tensor_type)
    side = torch.cuda.Stream()
    named = {"context": None, "object": side, "handle": side.cuda_stream}[chosen_by]
    for value in (1, 2):  # the first round compiles and allocates, either of which may wait for the GPU
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            torch.cuda._sleep(STALL_CYCLES)
            x.fill_(value)
        with torch.cuda.stream(None if named else side):
            y = dispatch("probe_workspace", x, stream=named)
        torch.cuda.synchronize()
        assert y.tolist() == [4 * value] * 4096
        del y


def test_memory_belongs_to_the_named_stream(torch: Any) -> None:
    x, side = torch.ones(4096, device="cuda"), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        on_default = dispatch("add", x, x, stream=0)
    on_side = dispatch("add", x, x, stream=side)
    torch.cuda.synchronize()

    def owner(tensor: Any) -> Any:
        segments = torch.cuda.memory_snapshot()
        return next(s["stream"] for s in segments if 0 <= tensor.data_ptr() - s["address"] < s["total_size"])

    assert (owner(on_default), owner(on_side)) == (0, side.cuda_stream)


def test_a_captured_graph_replays_on_new_data(torch: Any, tensor_type: Any) -> None:
    def chain(x: Any) -> Any:
        return dispatch("add", dispatch("probe_workspace", x), x)

    x = torch.zeros(4096, device="cuda").as_subclass(tensor_type)
    chain(x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = chain(x)
    for value in (1, 2):
        chain(torch.ones(value << 20, device="cuda"))  # a larger workspace must not displace the graph's
        x.fill_(value)
        graph.replay()
        assert y.tolist() == [5 * value] * 4096


def test_the_workspace_is_borrowed_from_torch(torch: Any) -> None:
    x = torch.ones(1 << 20, device="cuda")
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    y = dispatch("probe_workspace", x)
    assert torch.cuda.max_memory_allocated() >= before + 2 * x.nbytes
    del y
    assert torch.cuda.memory_allocated() <= before


def test_a_first_call_from_a_new_thread(torch: Any) -> None:
    x, y = torch.ones(77, device="cuda"), torch.zeros(77, device="cuda")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(dispatch, "add", x, x, out=y).result()
    assert y.tolist() == [2] * 77


class Foreign:
    """An array of a library whose streams the binding does not know."""

    def __init__(self, tensor: Any) -> None:
        self.__dlpack_device__ = tensor.__dlpack_device__
        self.tensor = tensor

    def __dlpack__(self, **options: Any) -> Any:
        return self.tensor.__dlpack__(**options)


def test_a_call_waits_if_any_array_has_no_stream(torch: Any) -> None:
    x, side = torch.ones(8, device="cuda"), torch.cuda.Stream()
    for _ in range(2):  # the first round compiles
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            torch.cuda._sleep(STALL_CYCLES)
            y = dispatch("add", x, Foreign(x))
        assert side.query()
        assert y.tolist() == [2] * 8


def test_libraries_must_agree_on_the_stream(torch: Any) -> None:
    x = torch.ones(8, device="cuda")
    assert dispatch("add", Foreign(x), x, out=torch.empty_like(x)).tolist() == [2] * 8
    with torch.cuda.stream(torch.cuda.Stream()), pytest.raises(ArgumentError, match=r"add: b: .*stream="):
        dispatch("add", Foreign(x), x, out=x)


def test_tensors_are_not_moved(torch: Any) -> None:
    with pytest.raises(DeviceError, match="add"):
        dispatch("add", torch.ones(2, device="cuda"), torch.ones(2))


def test_pinned_memory_is_on_the_host(torch: Any) -> None:
    x = torch.ones(2).pin_memory()
    assert dispatch("add", x, x, backend="cpu").tolist() == [2, 2]
