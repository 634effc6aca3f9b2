"""The 8-bit and 4-bit types, bit for bit against ml_dtypes and PyTorch."""

import numpy as np
import pytest

from tilegym_c import DTypeError, dispatch, ops
from tilegym_c.importer.binding import ELEMENT_BYTES

pytestmark = pytest.mark.usefixtures("probes")
BYTES = np.arange(256, dtype=np.uint8)


@pytest.fixture(scope="module")
def ml_dtypes():
    return pytest.importorskip("ml_dtypes")


@pytest.fixture(params=["kernel", "reference"])
def backend(request, device):
    """A GPU has no reference, so there both run the kernel."""
    return "reference" if (request.param, device) == ("reference", "cpu") else None


def around(values):
    values = np.float32(values)
    return np.concatenate([values, np.nextafter(values, np.float32(0)), np.nextafter(values, 2 * values)])


def test_e8m0(torch, ml_dtypes, device, backend):
    codes = torch.from_numpy(BYTES).to(device).view(torch.float8_e8m0fnu)
    wide = dispatch("copy", codes, out=torch.empty(256, device=device), backend=backend)
    np.testing.assert_array_equal(wide.cpu(), BYTES.view(ml_dtypes.float8_e8m0fnu).astype(np.float32))

    x = around(np.outer(2.0 ** np.arange(-126, 126), [1, 1.25, 1.5, 1.75]).ravel())
    out = codes.new_empty(x.size)
    dispatch("copy", torch.from_numpy(x).to(device), out=out, backend=backend)
    np.testing.assert_array_equal(
        out.view(torch.uint8).cpu(), x.astype(ml_dtypes.float8_e8m0fnu).view(np.uint8)
    )

    beyond = torch.tensor([0, -1, 2**-127, 3e38, np.inf, np.nan], device=device)
    assert dispatch("copy", beyond, out=out[:6], backend=backend).view(torch.uint8).tolist() == [
        0,
        0,
        0,
        254,
        254,
        255,
    ]


@pytest.mark.parametrize(
    ("dtype", "name"), [("float4_e2m1fn_x2", "float4_e2m1fn"), ("int8", "int4"), ("uint8", "uint4")]
)
def test_pairs(torch, ml_dtypes, device, backend, dtype, name):
    narrow = getattr(ml_dtypes, name)
    x = np.resize(around(np.arange(-20, 20, 0.25)), 960)
    codes = np.resize(BYTES, 480)
    pairs = torch.from_numpy(codes).to(device).view(getattr(torch, dtype))
    unpacked, packed = dispatch("probe_pairs", pairs, torch.from_numpy(x).to(device), backend=backend)

    want = np.stack([codes & 15, codes >> 4], axis=1).ravel().view(narrow).astype(np.float32)
    np.testing.assert_array_equal(unpacked.cpu().numpy().view(np.uint32), want.view(np.uint32))
    if "int" in name:  # ml_dtypes would truncate and wrap
        x = np.rint(x).clip(ml_dtypes.iinfo(narrow).min, ml_dtypes.iinfo(narrow).max)
    want = x.astype(narrow).view(np.uint8) & 15
    assert packed.dtype == pairs.dtype
    np.testing.assert_array_equal(packed.view(torch.uint8).cpu(), want[::2] | want[1::2] << 4)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_bytes_saturate_and_round_to_even(dtype):
    x = around(np.arange(-300, 300, 0.5))
    y = dispatch("copy", x, out=np.empty(x.size, dtype))
    np.testing.assert_array_equal(y, np.rint(x).clip(np.iinfo(dtype).min, np.iinfo(dtype).max))
    assert dispatch("copy", y).dtype == dtype


def test_pairs_are_not_converted(torch):
    with pytest.raises(DTypeError, match="pairs are copied only to their own type"):
        dispatch("copy", torch.empty(4, dtype=torch.float4_e2m1fn_x2), out=torch.empty(4))


def test_the_importer_knows_the_types_by_the_names_that_ops_use():
    assert ELEMENT_BYTES.keys() - {"f64"} <= set(ops()["copy"].inputs[0].dtypes)


@pytest.mark.parametrize("group", [64, 128, 192])
@pytest.mark.parametrize("signed", [False, True])
def test_int4_matmul_is_a_product_with_the_dequantised_weights(torch, device, signed, group):
    torch.manual_seed(0)
    depth, least = 330, -8 if signed else 0
    groups = -(-depth // group)
    x = torch.randint(-3, 4, (5, depth)).bfloat16()
    codes = torch.randint(least, least + 16, (70, depth))
    scales = torch.randint(1, 9, (70, groups)).bfloat16() / 4
    zeros = torch.randint(0, 1 if signed else 16, (70, groups + groups % 2))
    group_of = torch.arange(depth) // group
    weights = (codes - zeros[:, group_of]) * scales.float()[:, group_of]

    def packed(values):
        return (values[:, ::2] & 15 | (values[:, 1::2] & 15) << 4).to(device, torch.uint8)

    w, zero_points = (packed(codes).view(torch.int8), None) if signed else (packed(codes), packed(zeros))
    y = torch.empty(5, 70, device=device)
    dispatch("int4_matmul", x.to(device), w, scales.to(device), zero_points, out=y, group=group)
    assert torch.equal(y.cpu(), x.float() @ weights.T)
