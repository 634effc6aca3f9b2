"""Arrays of libraries that the binding does not know by name."""

import ctypes
import sys
from contextlib import nullcontext
from types import SimpleNamespace
from typing import Any

import jax
import numpy as np
import pytest

from tilegym_c import ArgumentError, DTypeError, dispatch


class OldArray:
    """Has only DLPack, as it was before version 1."""

    def __init__(self, values: Any) -> None:
        self.values = np.asarray(values, np.float32)

    def __dlpack_device__(self) -> Any:
        return self.values.__dlpack_device__()

    def __dlpack__(self, *, stream: Any = None) -> Any:
        return self.values.__dlpack__(stream=stream)


class StandardArray(OldArray):
    """Follows the array API standard."""

    device = "the host"

    def __dlpack__(self, **options: Any) -> Any:
        return self.values.__dlpack__(**options)

    def __array_namespace__(self) -> Any:
        def empty(shape: tuple[int, ...], *, dtype: Any, device: str) -> StandardArray:
            assert device == self.device
            return StandardArray(np.empty(shape, dtype))

        return SimpleNamespace(__name__="standard", empty=empty, float32=np.float32)


def test_the_first_array_sets_the_kind_of_the_result() -> None:
    mine, plain = StandardArray([1, 2]), np.ones(2, np.float32)
    y = dispatch("add", mine, plain)
    assert type(y) is StandardArray
    assert y.values.tolist() == [2, 3]
    assert type(dispatch("add", plain, mine)) is np.ndarray


def test_dlpack_alone_is_enough_with_out() -> None:
    x = OldArray([1, 2])
    assert dispatch("add", x, x, out=StandardArray([0, 0])).values.tolist() == [2, 4]
    with pytest.raises(ArgumentError, match="cannot allocate a OldArray"):
        dispatch("add", x, x)


@pytest.mark.usefixtures("probes")
def test_dlpack_alone_is_enough_for_an_op_with_a_workspace() -> None:
    y = dispatch("probe_workspace", OldArray([1, 2]), out=np.empty(2, np.float32), backend="cpu")
    assert y.tolist() == [4, 8]


def test_the_read_only_flag_is_honoured() -> None:
    x = StandardArray([1, 2])
    x.values.flags.writeable = False
    assert dispatch("add", x, x).values.tolist() == [2, 4]
    with pytest.raises(ArgumentError, match="add: y: the array is read-only"):
        dispatch("add", x, x, out=x)


def test_an_array_that_cannot_say_if_it_is_writable_is_not_written() -> None:
    x = OldArray([1, 2])
    with pytest.raises(ArgumentError, match="add: y: a OldArray does not say that it may be written"):
        dispatch("add", x, x, out=x)
    assert x.values.tolist() == [1, 2]


def test_a_jax_array_is_read_and_never_written() -> None:
    x = jax.device_put(np.float32([1, 2]), jax.devices("cpu")[0])
    assert dispatch("add", x, x, out=np.empty(2, np.float32)).tolist() == [2, 4]
    for out in (x, dispatch("relu", x)):
        with pytest.raises(ArgumentError, match="does not say that it may be written"):
            dispatch("add", x, x, out=out)
    assert x.tolist() == [1, 2]


def test_each_call_on_jax_arrays_gets_new_ones() -> None:
    x = jax.device_put(np.float32([1, 2]), jax.devices("cpu")[0])
    twice = dispatch("add", x, x)
    results = twice, dispatch("add", twice, x), dispatch("sum", x), dispatch("sum", twice)
    assert all(isinstance(each, jax.Array) for each in results)
    assert [each.tolist() for each in results] == [[2, 4], [3, 6], 3, 6]
    assert jax.numpy.zeros(()).tolist() == 0


@pytest.mark.parametrize("says_so", [True, False])
def test_a_producer_that_copies_is_read_and_never_written(says_so: bool) -> None:
    class Copying(StandardArray):
        def __dlpack__(self, **options: Any) -> Any:
            return self.values.copy().__dlpack__(**options | {"copy": says_so})

    x = Copying([1, 2])
    assert dispatch("add", x, x).values.tolist() == [2, 4]
    with pytest.raises(ArgumentError, match="add: y: the array exports a copy"):
        dispatch("add", x, x, out=x)


def test_libraries_on_different_streams_are_refused(monkeypatch: pytest.MonkeyPatch) -> None:
    """Host memory poses as a GPU's. The call is refused before it would be touched."""
    signature = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_int32), ctypes.py_object, ctypes.c_char_p)
    words_of = signature(("PyCapsule_GetPointer", ctypes.pythonapi))

    class OnGpu(OldArray):
        device = nullcontext()

        def __dlpack__(self, *, stream: Any = None) -> Any:
            capsule = self.values.__dlpack__()
            words_of(capsule, b"dltensor")[2] = 2  # the device's type, which follows the data's address
            return capsule

    class CuPyArray(OnGpu):
        pass

    cuda = SimpleNamespace(get_current_stream=lambda: SimpleNamespace(ptr=0x1000))
    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(ndarray=CuPyArray, cuda=cuda))
    with pytest.raises(ArgumentError, match=r"add: b: its library's current stream .* pass stream="):
        dispatch("add", OnGpu([1]), CuPyArray([1]))


def test_a_library_of_immutable_arrays_needs_out() -> None:
    class Immutable(StandardArray):
        def __array_namespace__(self) -> Any:
            return SimpleNamespace(empty=lambda *_, **__: x, float32=np.float32)

    x = Immutable([1, 2])
    x.values.flags.writeable = False
    with pytest.raises(ArgumentError, match="cannot be written, so pass an array as out"):
        dispatch("add", x, x)
    assert dispatch("add", x, x, out=np.empty(2, np.float32)).tolist() == [2, 4]


@pytest.mark.usefixtures("probes")
def test_an_output_type_that_the_library_lacks() -> None:
    with pytest.raises(DTypeError, match="an output is bool, which standard does not have"):
        dispatch("probe_echo", StandardArray([1]), want="nonzero")


def test_an_export_that_is_no_capsule(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(OldArray, "__dlpack__", lambda *_, **__: 5)
    with pytest.raises(ArgumentError, match="softmax: x: __dlpack__ returned 5"):
        dispatch("softmax", OldArray([1]))


@pytest.mark.parametrize(
    ("raised", "seen"), [(BufferError, ArgumentError), (KeyboardInterrupt, KeyboardInterrupt)]
)
def test_an_export_that_fails(monkeypatch: pytest.MonkeyPatch, raised: Any, seen: Any) -> None:
    failure = raised("not now")

    def fail(*_: Any, **__: Any) -> None:
        raise failure

    monkeypatch.setattr(OldArray, "__dlpack__", fail)
    with pytest.raises(seen, match="not now") as caught:
        dispatch("softmax", OldArray([1]))
    assert failure in (caught.value, caught.value.__cause__)
