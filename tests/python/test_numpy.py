"""Calls that work, on NumPy arrays."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tilegym_c import ArgumentError, dispatch

pytestmark = pytest.mark.usefixtures("probes")


def normal(*shape: int) -> Any:
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def rstd_of(x: Any, eps: float) -> Any:
    return 1 / np.sqrt((x.astype(np.float64) ** 2).mean(-1) + eps)


@pytest.mark.parametrize("backend", [None, "cpu", "reference", "cuda,cpu"])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_add_broadcasts_into_a_new_array(backend: str | None, dtype: Any) -> None:
    a, b = normal(3, 1, 40).astype(dtype), normal(5, 40).astype(dtype)
    y = dispatch("add", a, b, backend=backend)
    assert type(y) is np.ndarray
    assert y.flags.owndata
    assert_array_equal(y, a + b, strict=True)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 5), (1,) * 8])
def test_unusual_shapes(shape: tuple[int, ...]) -> None:
    x = np.full(shape, 2, np.float32)
    assert_array_equal(dispatch("add", x, x), np.full(shape, 4, np.float32), strict=True)


@pytest.mark.parametrize("index", [np.s_[::-1, ::-1], np.s_[1::2, 3::3], np.s_[:, 1:]])
def test_views_are_read_and_written_where_they_lie(index: Any) -> None:
    x, canvas = normal(6, 20), np.zeros((6, 20), np.float32)
    expected = canvas.copy()
    expected[index] = 2 * x[index]
    dispatch("add", x[index], x[index], out=canvas[index])
    assert_array_equal(canvas, expected)


def test_read_only_arrays_are_inputs() -> None:
    frozen = np.frombuffer(np.arange(4, dtype=np.float32).tobytes(), np.float32)[::-1]
    repeated = np.broadcast_to(np.float32(10), (2, 4))
    assert dispatch("add", frozen, repeated).tolist() == [[13, 12, 11, 10]] * 2
    assert not frozen.flags.writeable


def test_a_mask_is_never_dropped() -> None:
    masked = np.ma.array(np.float32([1, 2]), mask=[False, True])
    with pytest.raises(ArgumentError, match=r"sum: x: .*mask.*filled"):
        dispatch("sum", masked)
    with pytest.raises(ArgumentError, match=r"relu: y: .*mask"):
        dispatch("relu", masked.filled(0), out=masked)
    with pytest.raises(ArgumentError, match=r"rms_norm: eps: .*mask"):
        dispatch("rms_norm", masked.filled(0), eps=masked[1])
    assert dispatch("sum", masked.filled(0)) == 1


def test_a_subclass_is_read_unless_it_has_arithmetic_of_its_own() -> None:
    class Kilometres(np.ndarray):
        def __array_ufunc__(self, *_: Any, **__: Any) -> Any:
            return NotImplemented

    x = np.float32([1, 2])
    assert dispatch("add", x, x.view(type("Named", (np.ndarray,), {}))).tolist() == [2, 4]
    with pytest.raises(ArgumentError, match=r"add: b: a Kilometres .*asarray"):
        dispatch("add", x, x.view(Kilometres))


def test_out_is_returned_and_may_be_an_input() -> None:
    x = np.array([1, 2], np.float32)
    assert dispatch("add", x, x, out=x) is x
    assert x.tolist() == [2, 4]


def test_out_chooses_the_type() -> None:
    a = np.full((1, 3), 256, np.float16)
    assert dispatch("matmul", a, a, trans_b=True, out=np.empty((1, 1), np.float32)).item() == 3 * 256**2


def test_optional_inputs_go_by_position_or_name() -> None:
    x, weight = normal(4, 24), normal(24)
    plain = x * rstd_of(x, 0.25)[:, None]
    assert_allclose(dispatch("rms_norm", x, eps=0.25), plain, rtol=1e-6)
    assert_allclose(dispatch("rms_norm", x, None, eps=0.25), plain, rtol=1e-6)
    assert_allclose(dispatch("rms_norm", x, weight, eps=0.25), plain * weight, rtol=1e-6)
    assert_allclose(dispatch("rms_norm", weight=weight, eps=0.25, x=x), plain * weight, rtol=1e-6)


def test_each_call_has_its_own_run_time_attributes() -> None:
    x = normal(4, 24)
    for eps in (0.0, 1.0, 100.0):
        _, rstd = dispatch("rms_norm", x, eps=eps, want=("rstd",))
        assert_allclose(rstd, rstd_of(x, eps), rtol=1e-6)


def test_none_means_the_default_everywhere() -> None:
    x = normal(4, 24)
    y = dispatch("rms_norm", x, weight=None, eps=None, backend=None, out=None, stream=None)
    assert_array_equal(y, dispatch("rms_norm", x))


def test_outputs_come_in_the_order_of_the_op() -> None:
    y, nonzero, seen = dispatch("probe_echo", np.array([0, 7], np.int64), want=["seen", "nonzero"])
    assert_array_equal(y, np.array([0, 7], np.int64), strict=True)
    assert_array_equal(nonzero, np.array([False, True]), strict=True)
    assert seen.tolist() == [3, 0, 0.5, 0]


def test_outputs_missing_from_out_are_allocated() -> None:
    given = np.zeros(8, np.float32)[::2]
    y, seen = dispatch("probe_echo", np.array([True, False]), out=(None, None, given))
    assert_array_equal(y, np.array([True, False]), strict=True)
    assert seen is given
    assert given.tolist() == [3, 0, 0.5, 0]


@pytest.mark.parametrize(
    "attrs",
    [
        {"count": -(2**40), "flag": True, "scale": 2.0, "mode": "second"},
        {"count": -(2**40), "flag": 1, "scale": 2, "mode": "second"},
        {"count": np.int64(-(2**40)), "flag": np.True_, "scale": np.float32(2), "mode": np.str_("second")},
    ],
)
def test_attributes_of_every_type(attrs: dict[str, Any]) -> None:
    _, seen = dispatch("probe_echo", normal(1), want="seen", **attrs)
    assert seen.tolist() == [-(2**40), 1, 2, 1]


@pytest.mark.parametrize("count", [1, 63, 5000])
def test_an_op_with_a_workspace(count: int) -> None:
    x = normal(count)
    assert_array_equal(dispatch("probe_workspace", x, backend="cpu"), 4 * x)


def test_python_runs_during_a_call() -> None:
    answer, state = np.zeros((), np.int32), np.zeros((), np.int32)
    caller = threading.Thread(target=lambda: dispatch("probe_handshake", answer, out=state))
    caller.start()
    while state == 0 and caller.is_alive():
        time.sleep(0.001)
    answer[()] = 42
    caller.join()
    assert state == 42


def test_threads_get_their_own_answers() -> None:
    def quadrupled(number: int) -> Any:
        return dispatch("probe_workspace", np.full(1 + number % 7, number, np.float32)).mean()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(quadrupled, range(200))) == list(range(0, 800, 4))


@pytest.mark.filterwarnings("error")
def test_the_views_of_broadcast_arrays_are_read_without_a_warning() -> None:
    column, row = np.broadcast_arrays(np.float32([[10], [20]]), np.float32([1, 2]))
    assert dispatch("add", column, row).tolist() == [[11, 12], [21, 22]]


def test_an_output_that_must_be_in_place_defaults_to_its_input() -> None:
    token = np.float32([1, 2]).reshape(1, 1, 1, 2)
    cos, sin = np.ones((2, 1), np.float32), np.zeros((2, 1), np.float32)
    keys, values = np.zeros((2, 1, 1, 2, 2), np.float32)
    inputs = token, 2 * token, 3 * token, cos, sin, keys, values, np.array([2])

    q, new_keys, new_values = dispatch("rope_append", *inputs)
    assert q is not token
    assert new_keys is keys
    assert new_values is values
    assert (keys.ravel().tolist(), values.ravel().tolist()) == ([0, 0, 2, 4], [0, 0, 3, 6])

    values.flags.writeable = False
    with pytest.raises(ArgumentError, match="v_cache_out: the array is read-only"):
        dispatch("rope_append", *inputs)
