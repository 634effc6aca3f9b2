"""Where the output goes, and files that are too large or too deep."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tilegym_c.__main__ import main

SOURCE = str(Path(__file__).parent / "fixtures/elementwise.py")
KERNEL = "import cuda.tile as ct\n@ct.kernel\ndef k(x, a):\n    "


@pytest.fixture(scope="module")
def expected(converted_file):
    return converted_file("elementwise").read_bytes()


def convert(output, source=SOURCE, *flags):
    return main(["convert", str(source), "-o", str(output), *flags])


def test_standard_output_that_is_a_file_keeps_what_surrounds_it(tmp_path, expected):
    with (tmp_path / "log").open("wb", buffering=0) as log:
        log.write(b"before\n")
        command = [sys.executable, "-m", "tilegym_c", "convert", SOURCE, "-o", "/dev/stdout"]
        subprocess.run(command, stdout=log, check=True)
        log.write(b"after\n")
    assert (tmp_path / "log").read_bytes() == b"before\n" + expected + b"after\n"


def test_a_descriptor_of_a_deleted_file(tmp_path, expected):
    with (tmp_path / "gone").open("w+b") as stream:
        (tmp_path / "gone").unlink()
        assert convert(f"/dev/fd/{stream.fileno()}") == 0
        stream.seek(0)
        assert stream.read() == expected
    assert not list(tmp_path.iterdir())


def test_a_named_pipe(tmp_path, expected):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        assert convert(pipe) == 0
        assert reader.read() == expected


@pytest.mark.parametrize("exists", [True, False])
def test_a_link_stays_a_link(tmp_path, expected, exists):
    (link := tmp_path / "link.py").symlink_to("real.py")
    if exists:
        (tmp_path / "real.py").touch(0o750)
    assert convert(link) == 0
    assert link.is_symlink()
    assert link.read_bytes() == expected
    assert os.access(link, os.X_OK) == exists


def test_an_output_that_cannot_be_written_is_named(tmp_path, capsys):
    (circle := tmp_path / "circle").symlink_to("circle")
    (lost := tmp_path / "lost").symlink_to("no/folder")
    for output in (circle, lost, tmp_path, "/dev/full"):
        assert convert(output) == 1
        assert f"cannot write {output}: " in capsys.readouterr().err


def helpers(count, body, order=sorted):
    chain = [f"def f{i}(a):\n    return {body.replace('f', f'f{i + 1}')}\n" for i in order(range(count))]
    return "".join(chain) + f"def f{count}(a):\n    return ct.exp(a)\n{KERNEL}f0(a)\n"


PAST_A_LIMIT = {
    "sum of 400": KERNEL + "+".join("a" * 400),
    "sum of 20000": KERNEL + "+".join("a" * 20_000),
    "sum in a kernel": KERNEL + "+".join("a" * 101),
    "and": " and ".join("a" * 20_000),
    "comparisons": KERNEL + "<".join("a" * 20_000),
    "signs": "-" * 20_000 + "a",
    "attributes": "a" + ".b" * 2000,
    "module": "import a" + ".b" * 20_000,
    "calls": "a" + "()" * 2000,
    "elif": "if a: pass\n" + "elif a: pass\n" * 2000,
    "lambdas": "lambda: " * 2000 + "a",
    "comprehension": "[a" + " for () in a" * 2000 + "]",
    "strings": "(" + "'a' # b\n" * 2000 + ")",
    "assignments": "a = a + 1\n" * 2000,
    "size": "# a\n" * 200_000,
    "statements": "a\n" * 30_000,
    "helpers": helpers(40, "f(a)"),
    "helpers, last first": helpers(40, "ct.exp(f(a))", reversed),
    "helpers that fan out": helpers(30, "f(a) + f(a)"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_file_past_a_limit_is_refused_by_that_limit(tmp_path, capsys, name):
    (tmp_path / "big.py").write_text(PAST_A_LIMIT[name])
    assert convert(tmp_path / "out.py", tmp_path / "big.py") == 1
    assert re.search(r"big\.py:.* the converter's limit of \d+", capsys.readouterr().err)
    assert not (tmp_path / "out.py").exists()


def test_an_endless_input_is_refused(tmp_path, capsys):
    assert convert(tmp_path / "out.py", "/dev/zero") == 1
    assert "limit of 512 KiB" in capsys.readouterr().err


def doubling(indent, first):
    return f"c0 = {first}\n" + "".join(f"{indent}c{i + 1} = c{i} * c{i}\n" for i in range(60))


WITHIN_THE_LIMITS = {
    "sum in a kernel": KERNEL + "a = " + " // ".join("a" * 95),
    "sum on the host": "+".join("a" * 245),
    "loops": KERNEL + "".join(f"for i{i} in range(a):\n{' ' * (i + 5)}" for i in range(19)) + "pass",
    "constants": KERNEL + doubling("    ", 3) + "    a = a * c60",
    "globals": doubling("", 3) + KERNEL + "a = a * c60",
    "grid": KERNEL.replace("a)", "T: ct.Constant[int])")
    + "ct.load(x, 0, (T,))\nt = 8\n"
    + doubling("", "t")
    + "ct.launch(s, (c60,), k, (x, t))",
}


@pytest.mark.parametrize("name", WITHIN_THE_LIMITS)
def test_a_deep_file_within_the_limits_converts(tmp_path, name):
    (tmp_path / "deep.py").write_text(WITHIN_THE_LIMITS[name])
    assert convert(tmp_path / "out.py", tmp_path / "deep.py", "--autotune") == 0
    assert compile((tmp_path / "out.py").read_text(), "out.py", "exec")
