"""`python -m tilegym_c import`, and the tilegym CLI on what it writes."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tilegym_c
from tilegym_c.importer.binding import Array, Binding, Scalar, UsageError, row_major_requirements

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


def run(*command, **environment):
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def python(*arguments, **environment):
    return run(sys.executable, "-m", "tilegym_c", *arguments, **environment)


def imported(output, *arguments, **environment):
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
        assert python("convert", source, "-o", folder / "softmax.py").returncode == 0
        return imported(folder / "softmax.json", folder / "softmax.py", *SOFTMAX), request.param
    toolkit = os.environ.get("TILEGYM_CUTILE_PATH") or ROOT / "build/cutile/nvidia/cu13"  # from tools/test
    environment = {"CUDA_HOME": str(toolkit), "PATH": f"{toolkit}/bin:{os.environ['PATH']}"}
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


def test_a_manifest_is_written_through_a_link(tmp_path):
    (link := tmp_path / "link.json").symlink_to("store/real.json")
    imported(link, *RMS_NORM, *BINDING)
    assert link.is_symlink()
    for path in (link, tmp_path / "store/real.json"):
        assert "accepts" in explain(path, "rms_norm dtype=f16 batch=3 N=64 weight=1")


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: path.symlink_to("/dev/stdout")])
def test_a_manifest_replaces_nothing_but_a_file(tmp_path, make):
    make(output := tmp_path / "rms.json")
    before = output.lstat()
    result = python("import", *RMS_NORM, *BINDING, "-o", output)
    assert result.returncode == 2
    assert "must be a plain file" in result.stderr
    assert output.lstat().st_ino == before.st_ino


def edited_rms_norm(folder, old, new):
    (folder / "edited.py").write_text(RMS_NORM[0].read_text().replace(old, new))
    return [folder / "edited.py", *RMS_NORM[1:], *BINDING]


def test_a_constant_named_like_a_dimension_fixes_it(tmp_path):
    arguments = edited_rms_norm(tmp_path, " N, eps,", " N: tl.constexpr, eps,")
    manifest = imported(tmp_path / "rms.json", *arguments, "--arg", "N=64", "--require", "N == 64")
    assert "accepts" in explain(manifest, "rms_norm dtype=f16 batch=3 N=64 weight=1")
    assert "the kernel assumes N == 64" in explain(manifest, "rms_norm dtype=f16 batch=3 N=128 weight=1")


def test_a_constant_named_like_an_attribute_fixes_it():
    def requirements(op, **constants):
        schema = tilegym_c.ops()[op]
        operands = {operand.name: False for operand in (*schema.inputs, *schema.outputs)}
        return Binding(schema, operands | dict.fromkeys(constants, True), constants, 1).requirements()

    assert requirements("fmha", causal="True", BLOCK="64") == ["causal == 1"]
    assert requirements("fmha", causal="False") == []
    assert requirements("matmul", activation="'relu'") == ["activation == 1"]
    with pytest.raises(UsageError, match="activation is one of"):
        requirements("matmul", activation="'soft'")


@pytest.mark.parametrize(
    "tuning", ["[triton.Config({}, pre_hook=print)], []", "[], [], reset_to_zero=['out']"]
)
def test_a_kernel_that_python_must_prepare_is_refused(tmp_path, tuning):
    arguments = edited_rms_norm(tmp_path, "@triton.jit", f"@triton.autotune({tuning})\n@triton.jit")
    result = python("import", *arguments, "-o", tmp_path / "rms.json")
    assert result.returncode == 2
    assert "pre_hook or reset_to_zero" in result.stderr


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
