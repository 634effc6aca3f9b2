"""The GPTQ and AWQ tensors of the tests and the repacking ops are those of Intel's AutoRound."""

import importlib
import sys
import types

import packing
import pytest
import torch
from llm_support import BUILD

from tilegym_c import dispatch

ROWS, COLS, GROUP = 64, 256, 64


@pytest.fixture(scope="module")
def packers():
    """Its packers need only PyTorch. Its packages need much more to start, so empty ones stand for them."""
    before = set(sys.modules)
    root = BUILD / "packers"
    for name in ("auto_round", "auto_round.utils", "auto_round.export.export_to_awq", "auto_round_extension"):
        sys.modules[name] = types.ModuleType(name)
        sys.modules[name].__path__ = [str(root.joinpath(*name.split(".")))]
    sys.modules["auto_round.utils"].get_packing_device = lambda _: "cpu"
    yield types.SimpleNamespace(
        gptq=importlib.import_module("auto_round_extension.torch.qlinear_torch_zp").QuantLinear,
        gptq_v2=importlib.import_module("auto_round_extension.torch.qlinear_torch").QuantLinear,
        awq=importlib.import_module("auto_round.export.export_to_awq.utils").WQLinear_GEMM,
    )
    for name in set(sys.modules) - before:
        if name.startswith("auto_round"):
            del sys.modules[name]


@pytest.mark.parametrize("method", ["gptq", "gptq_v2", "awq"])
def test_it_writes_the_same(method, packers):
    torch.manual_seed(0)
    groups = torch.arange(COLS) // GROUP
    # It does not write a zero point of 0 in GPTQ's first format.
    codes, zeros, scales, weights = packing.random_int4(ROWS, groups, least_zero=int(method == "gptq"))
    linear = torch.nn.Linear(COLS, ROWS, bias=False).requires_grad_(False)
    linear.weight.copy_(weights)
    if method == "awq":
        theirs = packers.awq.from_linear(linear, 4, GROUP, scales=scales.T, zeros=zeros.T)
        ours = packing.awq(codes, zeros, scales)
    else:
        theirs = getattr(packers, method)(4, GROUP, COLS, ROWS, bias=False, g_idx=True)
        theirs.device = "cpu"  # its exporter sets this
        theirs.pack(linear, scales, zeros)
        ours = packing.gptq(codes, zeros, scales, groups, version=1 if method == "gptq" else 2)
    torch.testing.assert_close(ours, dict(theirs.state_dict()), rtol=0, atol=0)

    op, attrs = ("repack_awq", {}) if method == "awq" else ("repack_gptq", {"v2": method == "gptq_v2"})
    for pairs, values in zip(
        dispatch(op, theirs.qweight, theirs.qzeros, **attrs), (codes, zeros), strict=True
    ):
        assert torch.equal(pairs.view(torch.uint8), (values[:, ::2] | values[:, 1::2] << 4).byte())


def test_it_reads_the_same_weights_in_act_order(packers):
    torch.manual_seed(0)
    groups = torch.randperm(COLS) // GROUP
    codes, zeros, scales, weights = packing.random_int4(COLS, groups, least_zero=1)
    theirs = packers.gptq(4, GROUP, COLS, COLS, bias=False, g_idx=True)
    theirs.load_state_dict(packing.gptq(codes, zeros, scales, groups))
    assert torch.equal(theirs.float()(torch.eye(COLS)), weights.T)

    order = theirs.g_idx.argsort(stable=True)
    checkpoint = theirs.qweight, theirs.qzeros, order, theirs.scales.half()
    w, zero_points, scales = dispatch("repack_gptq", *checkpoint, want=("w_scales",))
    x, y = torch.eye(COLS).half()[:, order], torch.empty(COLS, COLS)
    dispatch("int4_matmul", x, w, scales, zero_points, group=GROUP, out=y)
    assert torch.equal(y, weights.T.half().float())
