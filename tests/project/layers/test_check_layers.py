"""The checker, on a small project that is right, and on that project with one thing wrong."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

CHECKER = Path(__file__).with_name("check_layers.py")
TARGETS = {"src": "library", "tools": "program", "tests": "test_base"}
LAYERS = "tools/cli/ src/library.c src/ops/ src/backends/ src/dispatch/ src/base/ include/tilegym/"


def defines(symbol, *used):
    return "".join(f"extern int {each};\n" for each in used) + (
        f"int *{symbol}[] = {{{', '.join(f'&{each}' for each in used) or 0}}};\n"
    )


RIGHT = {
    "docs/architecture.md": "```text\n" + "\n".join(LAYERS.split()) + "\n```\n",
    "include/tilegym/op.h": "",
    "src/base/text.h": "#include <tilegym/op.h>\n",
    "src/base/text.c": '#include "base/text.h"\n' + defines("tgi_write"),
    "src/dispatch/plan/plan.h": '#include "base/text.h"\n',
    "src/dispatch/plan/plan.c": defines("tgi_plan", "tgi_parts", "tgi_write"),
    "src/dispatch/run/run.h": "",
    "src/dispatch/run/run.c": defines("tg_dispatch", "tgi_plan"),
    "src/backends/engine.c": defines("tgi_engine", "tgi_plan"),
    "src/ops/add/add.c": "#include <tilegym/op.h>\n" + defines("add", "tg_dispatch"),
    "src/library.c": defines("tgi_parts", "tgi_engine"),
    "tools/cli/main.c": defines("main", "tg_dispatch", "tgi_write") + "int tgi_plan;\n",  # its own
    "tests/base/test_text.c": defines("test"),
    **{f"docs/ops/{i}.md": "" for i in range(21)},
    **{f"src/base/many/{i}.h": "" for i in range(20)},
}


@pytest.fixture
def check(tmp_path):
    def run(changes, unbuilt=None):
        files, commands = RIGHT | changes, []
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        for index, name in enumerate(name for name in files if name.endswith(".c") and name != unbuilt):
            output = f"CMakeFiles/{TARGETS[name.split('/')[0]]}.dir/{index}.o"
            (tmp_path / output).parent.mkdir(parents=True, exist_ok=True)
            command = f"cc -Iinclude -Isrc -o {output} -c {name}"
            subprocess.run(command.split(), cwd=tmp_path, check=True)
            commands.append({"directory": str(tmp_path), "command": command, "file": str(tmp_path / name)})
        (tmp_path / "compile_commands.json").write_text(json.dumps(commands))
        result = subprocess.run(
            [sys.executable, CHECKER, "."],
            cwd=tmp_path,
            input="\n".join(files),
            capture_output=True,
            text=True,
        )
        return result.returncode, result.stdout + result.stderr

    return run


def test_a_right_project_passes(check):
    assert check({}) == (0, "ok: the layers point one way, and every test is built\n")


@pytest.mark.parametrize(
    ("file", "text", "fault"),
    [
        (
            "src/dispatch/up.c",
            defines("up", "tgi_engine"),
            "tgi_engine of src/backends/engine.c, which is in a higher",
        ),
        ("src/base/up.c", defines("up", "tgi_parts"), "tgi_parts of src/library.c, which is in a higher"),
        (
            "src/base/up.h",
            '#include "../dispatch/run/run.h"\n',
            "includes src/dispatch/run/run.h, which is in a higher",
        ),
        ("src/ops/add/add.h", "#include <base/text.h>\n", "includes src/base/text.h, but an op may use only"),
        (
            "src/ops/add/more.c",
            defines("more", "tgi_write"),
            "tgi_write of src/base/text.c, but an op may use only",
        ),
        ("tools/cli/peek.h", '#include "dispatch/plan/plan.h"\n', "plan.h, which is private to the library"),
        ("src/dispatch/plan/make.h", '#include "dispatch/run/run.h"\n', "a circle: src/dispatch/"),
        ("src/elsewhere/lost.h", "", "src/elsewhere/lost.h is in none of the layers"),
        ("src/base/many/one_more.h", "", "src/base/many has 21 files"),
    ],
)
def test_one_wrong_file_fails(check, file, text, fault):
    status, output = check({file: text})
    assert status == 1
    assert fault in output


def test_a_circle_of_files_is_shown_step_by_step(check):
    status, output = check(
        {
            "src/base/a.h": "",
            "src/base/a.c": defines("a", "b"),
            "src/base/b.c": defines("b", "c"),
            "src/base/c.c": '#include "a.h"\n' + defines("c"),
        }
    )
    assert status == 1
    assert sorted(line.strip() for line in output.splitlines()[1:]) == [
        "src/base/a.c uses b of src/base/b.c",
        "src/base/b.c uses c of src/base/c.c",
        "src/base/c.c includes src/base/a.h",
    ]


def test_a_test_that_no_program_builds_fails(check):
    assert check({}, unbuilt="tests/base/test_text.c") == (
        1,
        "tests/base/test_text.c is part of no test program, so it never runs\n",
    )
