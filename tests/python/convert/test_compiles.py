"""Every converted fixture compiles for Hopper, into the instructions that it should."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
F32, F16, I32, OUT = "f32[1]", "f16[2]", "i32[1]", "f64[2]"
KERNELS = {
    "add_by_load": ("elementwise", "add_by_load", [F32, F32, F32, 1024]),
    "add_by_gather": ("elementwise", "add_by_gather", [F32, F32, F32, 1024]),
    "bound_twice": ("elementwise", "add_by_load", ["=c", F32, "=c", 1024]),
    "aligned": ("elementwise", "add_matrices", [F16, F16, F16, 32, 64]),
    "unaligned": ("elementwise", "add_matrices", ["f16[2]?"] * 3 + [32, 64]),
    "softmax": ("rows", "softmax_rows", ["bf16[2]", "bf16[2]", 4, 128]),
    "layer_norm": ("rows", "normalize_rows", [F16, F32, F32, F16, 128]),
    "matmul": ("matmul", "product", [F16, F16, F16, 64, 64, 32, True, False]),
    "f32": ("matmul", "product", ["f32[2]"] * 3 + [16, 16, 16, False, False]),
    "tf32": ("matmul", "product", ["f32[2]"] * 3 + [64, 64, 32, False, True]),
    "attention": ("attention", "attend", ["bf16[4]"] * 4 + ["f32", 64, 64, 32, 50, 2.0]),
    "integers": ("traps", "integers", [I32, I32, OUT]),
    "floats": ("traps", "floats", [F32, F32, OUT]),
    "stays_half": ("traps", "stays_half", ["bf16[1]", OUT]),
    "tiny_constants": ("traps", "tiny_constants", ["bf16[1]", "bf16[2]", 1e-12]),
    "booleans": ("traps", "booleans", [I32, OUT, "i32"]),
    "takes_tickets": ("traps", "takes_tickets", [I32, I32]),
    "reductions": ("traps", "reductions", ["f32[3]", OUT]),
    "shapes": ("traps", "shapes", ["f32[2]", OUT, "i32"]),
    "constants": ("traps", "constants", ["f32[2]", "bool[1]", OUT, 0.5, ["float16"]]),
    "products": ("traps", "products", ["f32[3]", OUT]),
    "middle_axis": ("traps", "middle_axis", ["f32[3]", "f32[3]"]),
    "out_of_bounds": ("traps", "out_of_bounds", [F32, OUT]),
    "far_apart": ("traps", "far_apart", [F16, OUT]),
    "collatz": ("traps", "collatz", [I32, "i32"]),
    "rotate_in_place": ("traps", "rotate_in_place", [F32, 512]),
    "histogram": ("traps", "histogram", [I32, I32, I32]),
    "locked_sum": ("traps", "locked_sum", [I32, I32, I32]),
    "swap_where": ("traps", "swap_where", [I32, OUT]),
    "tile_sums": ("traps", "tile_sums", [F32, F32, "f32", 16]),
    "flushes": ("numerics", "flushes", [F32, OUT]),
    "keeps_subnormals": ("numerics", "keeps_subnormals", [F32, OUT]),
    "approximates": ("numerics", "approximates", [F32, OUT]),
    "signed_zeros": ("numerics", "signed_zeros", ["bf16[1]", OUT, -0.0]),
    "stays_bfloat16": ("numerics", "stays_bfloat16", ["bf16[1]", I32, OUT]),
    "constants_stay_untyped": ("numerics", "constants_stay_untyped", ["f16[1]", I32, OUT, "i32", True]),
    "may_be_constant": ("numerics", "may_be_constant", [F32, OUT, "i32", False]),
    "may_wrap": ("numerics", "may_wrap", [F32, OUT, 7, 2]),
    "ones_are_int32": ("numerics", "ones_are_int32", ["bool[2]", "i32[2]", 1, 1]),
    "large_constants": ("numerics", "large_constants", [I32, OUT, "i32", 2**31, 3]),
    "constants_are_float32": ("numerics", "constants_are_float32", ["f64[1]", OUT, 1 / 3]),
}


@pytest.fixture(scope="module")
def ptx(converted_file, tmp_path_factory):
    jobs = tmp_path_factory.mktemp("compile") / "jobs.json"
    jobs.write_text(
        json.dumps(
            {
                title: [str(converted_file(file, "--tma=all")), *rest]
                for title, (file, *rest) in KERNELS.items()
            }
        )
    )
    command = [sys.executable, HERE / "compile_for_hopper.py", jobs]
    result = subprocess.run(
        command, env=os.environ | {"TRITON_INTERPRET": "0"}, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_every_kernel_compiles(ptx):
    text = "".join(path.read_text() for path in (HERE / "fixtures").glob("*.py"))
    entries = {re.search(r"\.entry (\w+)", code)[1] for code in ptx.values()}
    assert entries == set(re.findall(r"@ct.kernel.*\ndef (\w+)", text))


@pytest.mark.parametrize(
    ("title", "present", "absent"),
    [
        ("add_by_load", r"ld\.global\.v4", "bar.sync"),
        ("add_by_gather", r"ld\.global\.v4", "bar.sync"),
        ("bound_twice", r"bar\.sync", r"cp\.async"),
        ("aligned", r"cp\.async\.bulk\.tensor", r"ld\.global"),
        ("unaligned", r"ld\.global", r"cp\.async\.bulk"),
        ("softmax", r"ld\.global", r"cp\.async\.bulk\.tensor\S*\.shared::cl"),  # TMA cannot pad with -inf
        ("matmul", r"wgmma\.mma_async\S*f16", r"ld\.global"),
        ("attention", r"wgmma\.mma_async\S*bf16", r"ld\.global"),
        ("f32", r"fma\.rn\.f32", r"mma\S*tf32"),
        ("tf32", r"mma\S*tf32", r"fma\.rn\.f32"),
        ("rotate_in_place", r"bar\.sync", r"cp\.async"),
        ("flushes", r"add\.ftz\.f32", r"ex2\.approx\.f32|sqrt\.rn\.f32|div\.rn\.f32"),
        ("keeps_subnormals", r"ex2\.approx\.f32", r"\.ftz"),
        ("approximates", r"(?s)tanh\.approx.*sqrt\.approx\.f32.*div\.approx\.ftz", r"sqrt\.rn|ex2"),
        ("stays_bfloat16", r"(add|fma)\.rn\.bf16", r"(add|mul|fma\.rn)\.f32"),
        ("constants_are_float32", r"0d3FB99999A0000000", r"0d3FB999999999999A"),  # 0.1
    ],
)
def test_instructions(ptx, title, present, absent):
    assert re.search(present, ptx[title])
    assert not re.search(absent, ptx[title])


def test_tiny_constants_reach_bfloat16_whole(ptx):
    for bits in (0x33D7, 0x3301, 0x2B8D, 0x3080):  # 1e-7, 3e-8, 1e-12 and 2**-30
        assert re.search(rf"0x({bits:04X})+\b|\b({bits}|{bits * 0x10001})\b", ptx["tiny_constants"]), hex(
            bits
        )


def test_a_loops_bound_is_evaluated_once(ptx):
    assert len(re.findall(r"\batom\.", ptx["takes_tickets"])) == 1
