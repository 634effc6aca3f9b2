"""What the converter writes, reports and refuses. None of this needs Triton."""

import ast
import re
import resource
import textwrap
from pathlib import Path

import pytest

from tilegym_c.__main__ import main

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def convert(tmp_path, capsys):
    """Converts a text. Gives the exit status, the output or None, and the messages."""

    def run(text, *flags, name="kernels"):
        source, output = tmp_path / f"{name}.py", tmp_path / f"{name}_out.py"
        source.write_text(textwrap.dedent(text))
        status = main(["convert", str(source), "-o", str(output), *flags])
        return status, output.read_text() if output.exists() else None, capsys.readouterr().err

    return run


def kernel(body, after=""):
    """A file whose kernel's body begins on line 4."""
    lines = textwrap.indent(textwrap.dedent(body).strip(), "    ")
    return f"import cuda.tile as ct\n@ct.kernel\ndef k(x, n, T: ct.Constant[int]):\n{lines}\n{after}"


@pytest.mark.parametrize("name", sorted(path.stem for path in FIXTURES.glob("*.py")))
def test_comments_and_names_stay_and_cutile_goes(converted_file, name):
    before, after = (FIXTURES / f"{name}.py").read_text(), converted_file(name).read_text()
    for kept in re.findall(r'# .*|""".*"""|def \w+\(', before):
        assert kept in after
    tree = ast.parse(after)
    imports = {
        alias.name.split(".")[0]
        for node in ast.walk(tree)
        if isinstance(node, ast.Import)
        for alias in node.names
    }
    assert not {"cuda", "tilegym_c"} & imports
    assert not any(isinstance(node, ast.Name) and node.id == "ct" for node in ast.walk(tree))


def test_only_the_support_that_is_used_is_added(converted_file):
    text = converted_file("elementwise").read_text()
    assert "def tg_gather" in text
    assert "def tg_mma" not in text


@pytest.mark.parametrize(
    ("body", "line", "construct", "reason"),
    [
        ("ct.printf('%d', n)", 4, "ct.printf", "no equivalent"),
        ("t = ct.astype(ct.load(x, 0, T), ct.float4_e2m1fn)", 4, "ct.float4_e2m1fn", "no equivalent"),
        ("t = ct.load(x, 0, T, memory_order=ct.MemoryOrder.ACQUIRE)", 4, "ct.load", "`memory_order`"),
        ("t = ct.add(n, 1.0, rounding_mode=ct.RoundingMode.RZ)", 4, "ct.RoundingMode.RZ", "rounding modes"),
        ("t = ct.sum(n, 0, True, 7)", 4, "ct.sum", "argument 4"),
        ("t = ct.load(x, 0)", 4, "ct.load", "lacks its `shape`"),
        ("t = ct.load(x[n], 0, T)", 4, "x[n]", "lists of arrays"),
        ("t = ct.load(x.slice(0, 1, 2), 0, T)", 4, "x.slice", "named directly"),
        ("y = x\nct.store(x, 0, y.shape[0])", 4, "y = x", "passed on"),
        ("s = T\ns = s * 2\nt = ct.zeros((s,), ct.int32)", 6, "(s,)", "must be a constant"),
        ("s = T\nif n > 0:\n    s = 2\nt = ct.zeros(s, ct.int32)", 7, "s", "must be a constant"),
        ("t = ct.zeros((T,), ct.tfloat32)", 4, "ct.tfloat32", "only be made by astype"),
        ("for i in range(n):\n    break", 5, "break", "no such statement"),
        ("for i in range(n):\n    return", 5, "return", "inside a loop"),
        ("for i in (1, 2):\n    pass", 4, "for i", "range"),
        ("i = 0\nfor i in range(n):\n    pass\nct.store(x, 0, i)", 5, "for i", "read on line 7"),
        ("for i in range(n):\n    pass\ni += 1", 4, "for i", "read on line 6"),
        ("for i in range(n):\n    pass\nif n > 3:\n    i = 0\nt = i", 4, "for i", "read on line 8"),
        ("for i in range(n):\n    for i in range(n):\n        pass\n    t = i", 5, "for i", "read on line 7"),
        ("i = 0\nwhile i < n:\n    for i in range(9):\n        pass", 6, "for i", "read on line 5"),
        ("for j in range(n):\n    t = n\n    for n in range(9):\n        pass", 6, "for n", "read on line 5"),
        (
            "t = ct.load(x, 0, T, padding_mode=ct.PaddingMode.NEG_ZERO)",
            4,
            "ct.PaddingMode.NEG",
            "no equivalent",
        ),
        ("s = 2**30\ns = s * 4\nct.store(x, 0, s)", 5, "s * 4", "wrap at 32 bits"),
        ("s = T & 7\nif T > 4:\n    s = 4\nct.store(x, 0, s << 20)", 7, "s << 20", "wrap at 32 bits"),
        ("s = 0.5\ns = s + 2\nct.store(x, 0, ct.floor(s))", 6, "ct.floor(s)", "cuTile has an integer"),
        ("while True:\n    pass", 4, "while True", "run-time condition"),
        ("t = n > 0 and ct.atomic_add(x, 0, 1) > 0", 4, "n > 0 and", "both sides"),
        ("t = [i for i in range(4)]", 4, "[i for", "no such expression"),
        ("t = max(n, 1, 2)", 4, "max(n, 1, 2)", "two arguments"),
        ("t = float(n)", 4, "float(n)", "ct.astype"),
        ("t = mystery(n)", 4, "mystery(n)", "not a function that the converter knows"),
        ("t = UNDEFINED", 4, "UNDEFINED", "bound once"),
        ("tl = 1", 4, "tl", "rename"),
    ],
)
def test_refusals_name_the_file_line_and_construct(convert, body, line, construct, reason):
    status, output, errors = convert(kernel(body))
    assert (status, output) == (1, None)
    assert re.search(rf"kernels\.py:{line}: `{re.escape(construct)}.*`: .*{re.escape(reason)}", errors), (
        errors
    )


@pytest.mark.parametrize(
    ("body", "after", "reason"),
    [
        ("f(n)", "def f(a):\n    return f(a)", "recursion"),
        ("t = f() * 4", "def f():\n    return 2**30", "kernels.py:4: `f() * 4`"),
        ("f(n)", "@cache\ndef f(a):\n    return a", "this decorator"),
        ("f(x if T > 1 else n)", "def f(a):\n    ct.store(a, 0, 1)", "named directly"),
        ("pass", "@ct.kernel\ndef other(num_ctas: int):\n    pass", "Triton's launcher"),
        ("t = LIMIT", "LIMIT = 1\nLIMIT = 2", "bound once"),
        ("pass", "def max(a):\n    pass", "needs the name `max`"),
        ("pass", "other = ct.kernel(k)", "on the host"),
        ("pass", "from cuda.tile import *", "hides which names"),
        (
            "pass",
            "def make(c):\n    @ct.kernel\n    def inner(x):\n        ct.store(x, 0, c)",
            "enclosing function",
        ),
        ("pass", "@ct.kernel\ndef other(size: 'Mystery'):\n    pass", "this annotation"),
    ],
)
def test_refusals_around_a_kernel(convert, body, after, reason):
    status, output, errors = convert(kernel(body, after))
    assert (status, output) == (1, None)
    assert reason in errors


def test_partial_writes_the_kernels_that_convert(convert):
    status, output, _ = convert(kernel("pass", "@ct.kernel\ndef bad(x):\n    ct.printf('')\n"), "--partial")
    assert status == 1
    assert "@triton.jit\ndef k(x, n, T: tl.constexpr):" in output
    assert re.search(r"bad = tg_Refused\(.*kernels.py:7", output)


def test_names_are_resolved_not_matched(convert):
    _, output, _ = convert("""
        from cuda import tile
        from cuda.tile import bid as block, kernel

        def load(a, b):
            return a

        @kernel
        def k(x):
            tile.store(x, block(0), load(1, 2))

        def host(tile):
            return tile.load()
        """)
    assert "tg_store(x, tl.program_id(0), load(1, 2))" in output
    assert "@triton.jit\ndef load(a, b):" in output
    assert "return tile.load()" in output


def test_operands_keep_their_precedence(convert):
    _, output, _ = convert(kernel("ct.store(x, 0, 2 * ct.sub(n, n - 1) // ct.cdiv(T + 1, 2))"))
    assert "tg_floordiv(2 * (n - (n - 1)), -(-(T + 1) // 2))" in output


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("t = (n <  # low\n     1e-40)", 'tg_compare(n, "<", 1e-40)'),
        ("t = n \\\n    >= 1e-40", 'tg_compare(n, ">=", 1e-40)'),
        ("if(n + 1)//2 > 0:\n    pass", "if(tg_floordiv(n + 1, 2)) > 0:"),
        ("t = not(n)", "not(tl.cast((n), tl.int1))"),
        ("a, (b, c) = 1, (2, T)", "a: tl.constexpr = 1; b: tl.constexpr = 2; c: tl.constexpr = T"),
        ("for i in range(n):\n    pass\ni = 0\nfor i in range(i):\n    t = i", "for i in tg_range(i):"),
        ("t = ct.load(x, 0, T) & 0xFFFF", "& 0xFFFF"),
        ("t = ct.load(x, 0, T).astype(ct.float32) * 0.1 + n", "tl.float32) * 0.1 + n"),
        ("s = 0\nif T > 4:\n    s = ct.bid(0)\nt = s * T + 1", "t = s * T + 1"),
        ("t = n + 1", "n = tg_typed(n)\n    t = n + 1"),
        ("t = n + x.shape[0] * T", "t = n + tg_typed(x.shape)[0] * T"),
        ("half = T // 2\nt = ct.bid(0) * half + 0.044715 * n", "(0) * half + 0.044715 * n"),
        ("step = 1 / T\nn -= step", "n = tg_sub(n, step)"),
    ],
)
def test_what_a_line_becomes(convert, body, expected):
    assert expected in convert(kernel(body))[1]


@pytest.mark.parametrize(
    ("head", "encoding", "newline", "indent"),
    [("", "utf-8-sig", "\r\n", "    "), ("# coding: latin-1\n", "latin-1", "\n", "\t")],
)
def test_a_files_encoding_and_layout_stay(tmp_path, head, encoding, newline, indent):
    source, output = tmp_path / "kernels.py", tmp_path / "out.py"
    text = head + kernel("t = n // 2  # moitié").replace("    ", indent)
    source.write_text(text, encoding, newline=newline)
    assert main(["convert", str(source), "-o", str(output)]) == 0
    assert f"{newline}{indent}t = tg_floordiv(n, 2)  # moitié{newline}" in output.read_bytes().decode(
        encoding
    )
    assert ast.parse(output.read_bytes()).body[-1].name == "k"


def test_a_failed_run_leaves_the_old_output_whole(convert):
    _, old, _ = convert(kernel("pass"))
    assert convert(kernel("ct.printf('')"))[:2] == (1, old)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))  # as a full disk would
    try:
        outcome = convert(kernel("t = n // 2"))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert outcome[:2] == (1, old)


def test_a_branch_on_a_constant_may_choose_a_shape(convert):
    _, output, _ = convert(kernel("if T > 4:\n    s = 4\nelse:\n    s = T\nt = ct.zeros((s,), ct.int32)"))
    assert output.count("s: tl.constexpr = ") == 2


def test_helpers_from_another_file(convert):
    convert(
        "import cuda.tile as ct\ndef grow(t):\n    return ct.exp(t)\ndef plain(t):\n    return t\n"
        "def fill(v):\n    return ct.full(4, v, ct.float32)\n",
        name="tools",
    )
    status, output, errors = convert(kernel("t = plain(n)", "from tools import plain"))
    assert (status, output) == (1, None)
    assert "@ct.function" in errors
    assert "converted for other arguments" in convert(kernel("t = fill(1e-40)", "from tools import fill"))[2]
    status, _, errors = convert(kernel("t = grow(n)", "from tools import grow"))
    assert status == 0
    assert "tools.py: convert that too" in errors


def test_accesses_that_may_depend_on_each_other_are_ordered(convert):
    _, output, _ = convert(kernel("put(x, ct.gather(x, 1))", "def put(to, v):\n    ct.scatter(to, 0, v)"))
    assert '@tg_kernel(writes=["x"], ordered=["x"])' in output


@pytest.mark.parametrize(
    ("flags", "expected"),
    [((), [' tma=["a", "b"]']), (("--tma=all",), [' tma=["a", "b", "c"]']), (("--tma=none",), [])],
)
def test_descriptors_are_for_arrays_read_in_a_loop_unless_asked(converted_file, flags, expected):
    assert re.findall(r" tma=\[.*?\]", converted_file("matmul", *flags).read_text()) == expected


def test_the_input_is_neither_run_nor_overwritten(tmp_path, capsys):
    source = tmp_path / "kernels.py"
    text = kernel("pass", f"open({str(tmp_path / 'ran')!r}, 'w')\n")
    source.write_text(text)
    assert main(["convert", str(source), "--analyze"]) == 0
    assert main(["convert", str(source), "-o", str(tmp_path / "out.py")]) == 0
    assert main(["convert", str(source), "-o", str(source)]) == 1
    assert source.read_text() == text
    assert not (tmp_path / "ran").exists()


def test_bad_files(convert, tmp_path, capsys):
    status, output, errors = convert("x = 1\ndef (:\n")
    assert (status, output) == (1, None)
    assert "kernels.py:2: not valid Python" in errors
    assert main(["convert", str(tmp_path / "absent.py"), "--analyze"]) == 1
    assert "absent.py" in capsys.readouterr().err


def test_analyze(capsys):
    assert main(["convert", str(FIXTURES / "matmul.py"), "--analyze"]) == 0
    report = capsys.readouterr().out
    for expected in (
        "constants: TM, TN, TK, TRANS_B, TF32",
        "layout flags: TRANS_B\n",
        "helpers: place, ceil_div",
        "load b index=(j, k) shape=(TN, TK) padding_mode=zero",
        "product on grid (blocks,)",
        "1 of 1 kernels convert",
    ):
        assert expected in report


def test_autotune_makes_the_grid_a_function_of_meta(converted_file):
    text = converted_file("matmul", "--autotune").read_text()
    assert 'triton.Config({"TM": 128, "TN": 256, "TK": 64}, num_warps=8, num_stages=3)' in text
    assert 'lambda META: ((ceil_div(c.shape[0], META["TM"]) * ceil_div(c.shape[1], META["TN"])),)' in text


def test_autotune_leaves_a_size_that_another_argument_depends_on(convert):
    host = "def f(s, x, t):\n    rest = 9 % t\n    ct.launch(s, (ct.cdiv(9, t),), k, (x, rest, t))\n"
    _, output, _ = convert(kernel("ct.store(x, ct.bid(0), ct.full((T,), n, x.dtype))", host), "--autotune")
    assert "triton.Config({}, " in output
    assert "META" not in output
