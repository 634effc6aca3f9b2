"""Under PyTorch's tracers, transforms and tensor subclasses, a call is right or an error."""

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch._subclasses.functional_tensor import FunctionalTensor, FunctionalTensorMode
from torch.distributed.tensor import DTensor, init_device_mesh
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing._internal.distributed.fake_pg import FakeStore
from torch.utils.flop_counter import FlopCounterMode

import tilegym_c.torch as tg
from tilegym_c import ArgumentError, dispatch

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.*:DeprecationWarning")

TRACERS = {
    "make_fx": lambda function, x: make_fx(function)(x),
    "pre_dispatch": lambda function, x: make_fx(function, pre_dispatch=True)(x),
    "fake": lambda function, x: make_fx(function, tracing_mode="fake")(x),
    "jit": torch.jit.trace,
}


def double(x: torch.Tensor) -> torch.Tensor:
    return dispatch("add", x, x)


def double_op(x: torch.Tensor) -> torch.Tensor:
    return tg.add(x, x)


@pytest.mark.parametrize("trace", TRACERS.values(), ids=list(TRACERS))
def test_a_tracer_is_refused_and_the_operator_is_traced(trace):
    with pytest.raises(ArgumentError, match=r"add: a: .*tilegym_c.torch"):
        trace(double, torch.ones(2))
    assert trace(lambda x: double_op(x), torch.ones(2))(torch.tensor([3.0, 4.0])).tolist() == [6, 8]


def test_export_is_refused_and_takes_the_operator():
    def export(function):
        module = type("Module", (torch.nn.Module,), {"forward": lambda _, x: function(x)})
        return torch.export.export(module(), (torch.ones(2),)).module()

    with pytest.raises(ArgumentError, match=r"add: a: .*tilegym_c.torch"):
        export(double)
    assert export(double_op)(torch.tensor([3.0, 4.0])).tolist() == [6, 8]


@pytest.mark.filterwarnings("ignore:Dynamo does not know how to trace the builtin")
def test_compile_makes_the_call_between_its_graphs():
    compiled = torch.compile(lambda x: double(x + 1) * 10, backend="aot_eager")
    assert [compiled(torch.tensor([value])).item() for value in (1.0, 2.0)] == [40, 60]
    with pytest.raises(ArgumentError, match="requires grad"):
        compiled(torch.ones(1, requires_grad=True))


@pytest.mark.parametrize(
    "transformed",
    [
        torch.vmap(double),
        torch.func.functionalize(lambda x: double(x[1:])),
        torch.func.grad(lambda x: double(x).sum()),
        lambda x: torch.func.jvp(double, (x,), (x,)),
    ],
    ids=["vmap", "functionalize", "grad", "jvp"],
)
def test_a_transform_is_refused(transformed):
    with pytest.raises(ArgumentError, match=r"add: a: .*torch.func"):
        transformed(torch.ones(2, 3))


@pytest.mark.parametrize(
    "mode", [torch.device("cpu"), FlopCounterMode(display=False)], ids=["device", "flops"]
)
def test_a_mode_that_only_watches_is_harmless(mode):
    with mode:
        assert double(torch.ones(2)).tolist() == [2, 2]


def test_fake_and_functional_tensors_are_refused():
    real = torch.ones(4)
    with FakeTensorMode(allow_non_fake_inputs=True):
        fake = torch.ones(4)[1:]
        with pytest.raises(ArgumentError, match="PyTorch is tracing"):
            double(real)
    with pytest.raises(ArgumentError, match="add: a: a FakeTensor does not keep its values"):
        double(fake)
    with FunctionalTensorMode(), pytest.raises(ArgumentError, match="add: a: a FunctionalTensor does not"):
        double(FunctionalTensor.to_functional(real))


def test_a_slice_of_a_dtensor_is_refused():
    torch.distributed.init_process_group("fake", store=FakeStore(), rank=0, world_size=1)
    try:
        rows = DTensor.from_local(torch.ones(2, 1 << 15), init_device_mesh("cpu", (1,)))[1:]
        with pytest.raises(ArgumentError, match=r"add: a: a DTensor .*to_local"):
            double(rows)
        assert double(rows.to_local()).eq(2).all()
    finally:
        torch.distributed.destroy_process_group()


@pytest.mark.parametrize("offset", [0, 1, 1 << 15])
def test_a_view_of_freed_storage_is_refused(tensor_type, offset):
    view = torch.ones(1 << 16)[offset:].as_subclass(tensor_type)
    view.untyped_storage().resize_(0)  # as FSDP does to a parameter between its uses
    with pytest.raises(ArgumentError, match="add: a: the tensor has no memory"):
        double(view)


def test_a_subclass_with_operations_of_its_own_is_refused():
    class Scaled(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            result = super().__torch_function__(function, types, args, kwargs)
            return 10 * result if function is torch.add else result

    x = torch.ones(2).as_subclass(Scaled)
    with pytest.raises(ArgumentError, match=r"add: a: a Scaled .*as_subclass"):
        double(x)
    assert double(x.as_subclass(torch.Tensor)).tolist() == [2, 2]
