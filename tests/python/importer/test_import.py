"""`python -m tilegym_c import`, and the tilegym CLI on what it writes."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tilegym_c
from tilegym_c.importer.binding import Array, Scalar, row_major_requirements

pytest.importorskip("triton")

ROOT = Path(__file__).parents[3]
PROGRAMS = Path(tilegym_c.__file__).parents[2] / "bin"
RMS_NORM = [
    ROOT / "tests/python/importer/kernels/rms_norm.py",
    "--op",
    "rms_norm",
    "--arch",
    "sm_90",
    "--dtype",
    "f16",
]
BINDING = ["--arg", "out=y", "row_stride=x.stride[0]", "BLOCK=4096", "--grid", "x.shape[0]"]
SOFTMAX = [
    "--op",
    "softmax",
    "--arch",
    "sm_90",
    "--dtype",
    "f32",
    "--arg",
    "TILE=4096",
    "--grid",
    "x.shape[0]",
]
SOFTMAX += ["--require", "N <= TILE"]

pytestmark = pytest.mark.skipif(not (PROGRAMS / "tilegym").exists(), reason="the tilegym CLI is not built")


def run(*command, **environment):
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def python(*arguments, **environment):
    return run(sys.executable, "-m", "tilegym_c", *arguments, **environment)


def imported(output, *arguments, **environment):
    if not importlib.util.find_spec("torch"):  # a converted file imports it, but only its launches use it
        (output.parent / "torch.py").write_text("class Tensor: ...\n\nclass dtype: ...\n")
    result = python("import", *arguments, "-o", output, **environment)
    assert result.returncode == 0, result.stderr
    return output


def explain(manifest, problem, backend="triton"):
    command = [PROGRAMS / "tilegym", "explain", *problem.split(), "--arch", "sm_90", "--backend", backend]
    return run(*command, TILEGYM_PLUGINS=str(manifest)).stdout


def needs_hopper():
    if (
        not shutil.which("nvidia-smi")
        or "9.0" not in run("nvidia-smi", "--query-gpu=compute_cap", "--format=csv").stdout
    ):
        pytest.skip("needs an sm_90 GPU")


@pytest.fixture(scope="module")
def rms_norm(tmp_path_factory):
    return imported(
        tmp_path_factory.mktemp("rms") / "rms.json", *RMS_NORM, *BINDING, "--require", "N <= BLOCK"
    )


@pytest.fixture(scope="module", params=["triton", "cutile_python"])
def softmax(request, tmp_path_factory):
    """The example of docs/import.md, by way of Triton and by cuTile's own export."""
    folder, source = tmp_path_factory.mktemp("softmax"), ROOT / "examples/imported/softmax.py"
    if request.param == "triton":
        pytest.importorskip("libcst")
        assert python("convert", source, "-o", folder / "softmax.py").returncode == 0
        return imported(folder / "softmax.json", folder / "softmax.py", *SOFTMAX), request.param
    pytest.importorskip("cuda.tile")
    if not (toolkit := os.environ.get("TILEGYM_CUTILE_PATH")):
        pytest.skip("TILEGYM_CUTILE_PATH does not name tileiras")
    environment = {"CUDA_HOME": toolkit, "PATH": f"{toolkit}/bin:{os.environ['PATH']}"}
    return imported(folder / "softmax.json", source, *SOFTMAX, **environment), request.param


def test_the_manifest_lists_the_cubins_arguments(rms_norm):
    aligned, general = json.loads(rms_norm.read_text())["kernels"]
    assert [" ".join(argument.values()) for argument in aligned["arguments"]] == [
        *("pointer x", "pointer weight", "pointer y", "i64 x.stride[0]", "i32 N", "f32 eps", "null", "null")
    ]
    assert [kernel["operands"]["x"]["alignment"] for kernel in (aligned, general)] == [16, 1]
    assert (rms_norm.parent / aligned["cubin"]).read_bytes().startswith(b"\x7fELF")


@pytest.mark.parametrize(
    ("problem", "verdict"),
    [
        ("dtype=f16 batch=2x3 N=1024 weight=1", "accepts"),
        ("dtype=f16 batch=3 N=1001 weight=1", "accepts"),
        ("dtype=f16 batch=3 N=4097 weight=1", "declines: the kernel assumes N <= 4096"),
        ("dtype=f16 batch=3 N=64", "declines: weight is left out"),
        ("dtype=f16 batch=3 N=64 weight=1 rstd=1", "declines: rstd is f32"),
        ("dtype=bf16 batch=3 N=64 weight=1", "declines: x is bf16"),
        (
            "dtype=f16 batch=3 N=64 weight=1 layout=strided",
            "declines: the kernel assumes x.stride[1] == 1",
        ),
        ("dtype=f16 batch=524289 N=4096 weight=1", "declines: the kernel assumes x.span < 2147483648"),
    ],
)
def test_the_library_declines_what_the_kernel_cannot_do(rms_norm, problem, verdict):
    assert verdict in explain(rms_norm, f"rms_norm {problem}")


def test_a_stride_of_dx_is_not_taken_for_one_of_x():
    x, dx = (Array(name, "f32", ("M", "N"), False, None) for name in ("x", "dx"))
    assert row_major_requirements({"x": x, "dx": dx, "stride": Scalar("dx.stride[0]", "i32")}) == [
        *("x.stride[0] == x.shape[1] * x.stride[1]", "x.stride[1] == 1", "dx.stride[1] == 1")
    ]


def test_a_file_that_exits_is_no_success(tmp_path):
    (tmp_path / "script.py").write_text("raise SystemExit(0)\n")
    result = python("import", tmp_path / "script.py", *SOFTMAX, "-o", tmp_path / "script.json")
    assert result.returncode == 2
    assert "script.py exits when it is imported" in result.stderr


def test_the_example_takes_any_strides(softmax):
    manifest, backend = softmax
    assert "accepts" in explain(manifest, "softmax dtype=f32 batch=5 N=77 layout=strided", backend)


def test_a_converted_matmul_gets_scratch_and_minds_the_attributes(tmp_path):
    pytest.importorskip("libcst")
    assert (
        python(
            "convert", ROOT / "tests/python/convert/fixtures/matmul.py", "-o", tmp_path / "mm.py"
        ).returncode
        == 0
    )
    manifest = imported(
        *(tmp_path / "mm.json", tmp_path / "mm.py", "--op", "matmul", "--arch", "sm_90", "--dtype", "bf16"),
        *(
            "--arg",
            "TM=64",
            "TN=64",
            "TK=32",
            "TRANS_B=False",
            "TF32=False",
            "--grid",
            "cdiv(M, TM) * cdiv(N, TN)",
        ),
    )
    aligned, general = json.loads(manifest.read_text())["kernels"]
    assert (aligned["scratch_bytes"], general["scratch_bytes"]) == (2 * 128, 0)  # descriptors of a and b
    problem = "matmul dtype=bf16 M=64 N=64 K=64"
    assert "accepts" in explain(manifest, f"{problem} trans_b=1")
    assert "does not take activation" in explain(manifest, f"{problem} activation=relu")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--grid", "1"], "parameter out needs --arg out=VALUE"),
        ([*BINDING, "--arg", "out=x"], "no parameter takes rms_norm's y"),
        ([*BINDING, "--arg", "BLOCK=N"], "needs a Python literal"),
        ([*BINDING, "--arg", "size=1"], "--arg size: the kernel's parameters are x, weight"),
        ([*BINDING, "--kernel", "other"], "one of the kernels"),
        ([*BINDING, "--dtype", "half"], "--dtype half"),
        ([*BINDING, "--op", "nothing"], "--op nothing"),
        ([*BINDING, "--grid", "rows"], 'kernels[0].grid[0]: "rows"'),
    ],
)
def test_a_bad_binding_writes_nothing(tmp_path, arguments, message):
    result = python("import", *RMS_NORM, *arguments, "-o", tmp_path / "rms.json")
    assert result.returncode == 2
    assert message in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.gpu
def test_check_passes_on_a_gpu(rms_norm):
    needs_hopper()
    result = run(
        PROGRAMS / "tilegym", "check", "rms_norm", "--backend", "triton", TILEGYM_PLUGINS=str(rms_norm)
    )
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.gpu
def test_the_example_runs_on_a_gpu(softmax):
    needs_hopper()
    assert "64000 of 64000" in run(PROGRAMS / "imported_softmax", *softmax).stdout
