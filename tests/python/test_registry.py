"""ops(), plugins, and the package itself."""

import inspect
import os
import subprocess
import sys
from pathlib import Path

import pytest

import tilegym_c
from tilegym_c import Attribute, Operand


def run_python(code: str, **variables: str) -> str:
    command = [sys.executable, "-c", f"import sys, tilegym_c\n{code}"]
    return subprocess.check_output(command, env=os.environ | variables, text=True).strip()


def test_a_built_in_op() -> None:
    op = tilegym_c.ops()["rms_norm"]
    assert op.inputs == (
        Operand("x", "[..., N]", ("f32", "f16", "bf16"), like=None, optional=False),
        Operand("weight", "[N]", ("f32",), like="x", optional=True),
        Operand("bias", "[N]", ("f32",), like="x", optional=True),
    )
    assert [output.name for output in op.outputs] == ["y", "rstd"]
    assert op.backends.index("cpu") < op.backends.index("reference")


@pytest.mark.usefixtures("probes")
def test_an_op_of_a_plugin() -> None:
    op = tilegym_c.ops()["probe_echo"]
    assert op.doc == "Copies x, and reports its attributes."
    assert op.backends == ("reference",)
    assert op.attrs == (
        Attribute("count", int, 3, (), "Any number."),
        Attribute("flag", bool, False, (), ""),
        Attribute("scale", float, 0.5, (), ""),
        Attribute("mode", str, "first", ("first", "second"), ""),
    )


@pytest.mark.usefixtures("probes")
def test_a_plugin_shares_the_bundled_library(plugin_path: Path) -> None:
    tilegym_c.load_plugin(str(plugin_path))
    mappings = Path("/proc/self/maps").read_text().splitlines()
    copies = {Path(line.split(maxsplit=5)[-1]) for line in mappings if "/libtilegym.so" in line}
    assert [copy.parent for copy in copies] == [Path(tilegym_c.__file__).resolve().parent]


def test_plugins_from_the_environment(plugin_path: Path) -> None:
    code = "print('probe_echo' in tilegym_c.ops())"
    assert run_python(code, TILEGYM_PLUGINS=str(plugin_path)) == "True"


def test_a_plugin_in_the_working_folder(plugin_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(plugin_path.parent)
    tilegym_c.load_plugin(Path(".", plugin_path.name))  # a Path drops its "./"
    assert "probe_echo" in tilegym_c.ops()
    with pytest.raises(tilegym_c.PluginError, match="cannot be loaded"):
        tilegym_c.load_plugin("libm.so.6")


def test_a_missing_plugin_in_the_environment_is_reported() -> None:
    code = "try: tilegym_c.ops()\nexcept tilegym_c.PluginError as error: print(error)"
    assert "absent.so" in run_python(code, TILEGYM_PLUGINS="./absent.so")


def test_files_that_are_no_plugins(tmp_path: Path) -> None:
    (tmp_path / "text.so").write_text("no library")
    for name in ("text.so", "absent.so", os.fsdecode(b"absent\xff.so")):
        with pytest.raises(tilegym_c.PluginError, match=name[:4]):
            tilegym_c.load_plugin(tmp_path / name)
    with pytest.raises(tilegym_c.ArgumentError, match="expected the path of a plugin"):
        tilegym_c.load_plugin("a\0b")


@pytest.mark.parametrize("size", [100, 6000])
def test_a_plugin_that_was_copied_in_part(plugin_path: Path, tmp_path: Path, size: int) -> None:
    (tmp_path / "part.so").write_bytes(plugin_path.read_bytes()[:size])
    with pytest.raises(tilegym_c.PluginError, match="the file is cut short"):
        tilegym_c.load_plugin(tmp_path / "part.so")


def test_importing_needs_no_array_library() -> None:
    assert run_python("print({'numpy', 'torch', 'cupy'} & sys.modules.keys())") == "set()"


def test_help_shows_the_signature() -> None:
    parameters = inspect.signature(tilegym_c.dispatch).parameters
    assert list(parameters) == ["op", "inputs", "backend", "out", "want", "stream", "named"]


def test_the_examples_in_the_manual(capsys: pytest.CaptureFixture[str]) -> None:
    """Each line that prints ends with a comment that says what."""
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text()
    for block in manual.split("```python\n")[1:]:
        example = block.split("```")[0]
        exec(example, {"__name__": "example"})
        expected = [line.split("  # ")[1] for line in example.splitlines() if line.startswith("print(")]
        assert expected
        assert capsys.readouterr().out.splitlines() == expected
