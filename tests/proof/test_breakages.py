"""What Pinned tries on a changed line, and what it leaves alone."""

import ast
import difflib
import random
from pathlib import Path

import pytest

from bot.proof.pinned import marks
from bot.proof.pinned.nodes import parse_bytes
from bot.proof.pinned.targets import Hunk, Source, targets

# A function in each language, around a body.
AROUND = {
    "py": "def f(a, b):\n    %s\n",
    "js": "function f(a, b) {\n  %s\n}\n",
    "ts": "function f(a: number, b: number): number {\n  %s\n}\n",
    "go": "package p\n\nfunc f(a, b int) (int, error) {\n\t%s\n}\n",
    "rs": "fn f(a: i32, b: i32) -> i32 {\n    %s\n}\n",
    "java": "class C {\n  int f(int a, int b) {\n    %s\n  }\n}\n",
}


def found(path, old, new):
    before, after = (
        Source(path, old.encode(errors="surrogateescape")),
        Source(path, new.encode(errors="surrogateescape")),
    )
    steps = difflib.SequenceMatcher(None, before.lines, after.lines, autojunk=False).get_opcodes()
    return targets(before, after, [Hunk(range(a, b), range(c, d)) for step, a, b, c, d in steps if step != "equal"])


def tried(path, old, new):
    return [breakage.what for one in found(path, old, new) if not one.optional for breakage in one.breakages]


@pytest.mark.parametrize(
    ("suffix", "body", "expected"),
    [
        ("py", "return a * b", "`a * b` becomes `a // b`"),
        ("py", "return a is not b", "`a is not b` is always true"),
        ("py", "return g(a is not b)", "`a is not b` becomes `a is b`"),
        ("py", "return {'a': a, **b}", "`**b` is left out"),
        ("py", "print(a)", "`print(a)` is left out"),
        ("js", "return a.slice(b);", "`a.slice(b)` becomes `a`"),
        ("go", "return g(T{A: a, B: b})", "`A: a` is left out"),
        ("py", "return [x for x in a if x]", "`x` is always true"),
        ("py", "return g(a, key=b)", "`key=b` is left out"),
        ("py", "return g(*a, **b)", "`**b` is left out"),
        ("js", "return g(a, ...b);", "`...b` is left out"),
        ("py", "a.total += b", "`a.total += b` is left out"),
        ("py", "a.hits += 1", "`a.hits += 1` becomes `a.hits = 1`"),
        ("py", "raise ValueError('no')", "`raise ValueError('no')` is left out"),
        ("py", "return 'é' + a.strip()", "`a.strip()` becomes `a`"),
        ("py", "a.log.append(b)", "`a.log.append(b)` is left out"),
        ("py", "a.cancel()", "`a.cancel()` is left out"),
        ("py", "return log(a + b)", "`a + b` becomes `a - b`"),
        ("js", "return a ?? b;", "`a ?? b` becomes `a`"),
        ("js", "return a ? 1 : b;", "`a` is never true"),
        ("js", "return Math.max(a, b);", "`Math.max(a, b)` becomes `Math.min(a, b)`"),
        ("ts", "return (a as number) >= b;", "`(a as number) >= b` becomes `(a as number) > b`"),
        ("go", "return a + b, nil", "`a + b` gives another value"),
        ("go", "return g(a)", "`g(a)` gives another value"),
        ("go", "a++", "`a++` is left out"),
        ("go", "if a > 0 && b > 0 { g() }", "`a > 0 && b > 0` becomes `b > 0`"),
        ("rs", "g(a, b)", "`g(a, b)` gives another value"),
        ("rs", "match a { 0 => b, _ => g(a) }", "`b` gives another value"),
        ("rs", "(a..b).sum()", "`a..b` becomes `a..=b`"),
        ("java", "return a % 7L;", "`7L` becomes `8L`"),
        ("java", "if (a != b) { save(a); }", "`save(a)` is left out"),
    ],
)
def test_a_new_line_is_broken_in_ways_that_still_parse(suffix, body, expected):
    path, source = f"f.{suffix}", AROUND[suffix] % body
    assert expected in tried(path, "", source)
    for target in found(path, "", source):
        for breakage in target.breakages:
            assert not parse_bytes(path, marks.broken(path, source.encode(), breakage)).has_error, breakage


@pytest.mark.parametrize(
    ("suffix", "body"),
    [
        ("py", "'''Takes 2.'''  # or a + 1"),
        ("py", "import os.path"),
        ("py", "self.logger.info('%d', a + 1)"),
        ("py", "if a > 1:\n        warnings.warn('old', stacklevel=2)"),
        ("py", "total: Literal[1]"),
        ("py", "message = f'{a + 1} is wrong'"),
        ("py", "time.sleep(0.1)"),
        ("js", "console.log(a + 1);\n  return null;"),
        ("ts", "type Size = 1 | 2;"),
        ("go", 'log.Printf("%d", a+1)'),
        ("go", "defer file.Close()"),
        ("rs", 'println!("{}", a + 1);'),
        ("rs", "#[cfg(test)]\n    fn helper() -> i32 { 1 + 1 }"),
        ("java", 'LOG.debug("a" + 1);'),
    ],
)
def test_what_nobody_tests_is_left_alone(suffix, body):
    assert tried(f"f.{suffix}", "", AROUND[suffix] % body) == []


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("a.py", "x = floor(a)\n", "x = f(a)\n", ["the old `x = floor(a)` is put back"]),
        ("a.py", "def f():\n    check()\n    go()\n", "def f():\n    go()\n", ["the deleted `check()` is put back"]),
        ("a.py", "def f(): ...\n", "@guarded\ndef f(): ...\n", ["this is left out", "`@guarded` is left out"]),
        (
            "a.py",
            "x = f(a)\ny = f(b)\n",
            "x = g(a)\ny = g(b)\n",
            [f"the old `{x}` is put back" for x in ("x = f(a)", "y = f(b)")],
        ),
        ("a.rb", "def f\n  1\nend", "def f\n  2\nend", ["the old `1` is put back"]),
        ("a.sh", "rm a\nrm b\n", "rm a\n", ["the deleted `rm b` is put back"]),
        ("a.py", "if a:\n    x = b\n    y = c\n", "if a:\n    x = b\ny = c\n", ["the old `y = c` is put back"]),
        ("a.py", 'x = """\nselect a\n"""\n', 'x = """\nselect b\n"""\n', ["the old `select a` is put back"]),
        ("a.py", "x = a[b:]\n", "x = a[:b]\n", ["the old `x = a[b:]` is put back", "`:b` becomes `:`"]),
        ("a.py", "x = g(f'{a:.2f}')\n", "x = g(f'{a:.0f}')\n", ["the old `x = g(f'{a:.2f}')` is put back"]),
        ("a.js", "x = f('a', b)\n", 'x = f("a", b,);\n', []),
        ("a.ts", "x = a[b];\n", "x = (a as Record<string, any>)[b!];\n", []),
        ("a.rb", "# one\nf\n", "# two\nf\n", []),
        ("a.py", "x = f(a, b)\n", "x = f(\n    a,\n    b,\n)\n", []),
        ("a.py", "def f(a): ...\n", "def f(a: int) -> None: ...\n", []),
        ("a.go", "func f(a ...interface{}) interface{} {\n}\n", "func f(a ...any) any {\n}\n", []),
        ("a.rs", "fn f(a: &String) -> Vec<u8> {\n}\n", "fn f(a: &str) -> Bytes {\n}\n", []),
        ("A.java", "class A {\nList<B> f(Set<B> a) {}\n}\n", "class A {\nBag f(Bag a) {}\n}\n", []),
        (
            "A.java",
            "class A {\nB b = new C();\n}\n",
            "class A {\nB b = new D();\n}\n",
            ["the old `B b = new C();` is put back"],
        ),
        ("a.py", "def unused():\n    return 1\nx = y\n", "x = y\n", []),
        ("a.js", "throw new Error('one');\n", "throw new Error('two');\n", []),
        ("a.py", "x = a + b\n", "x = (\n    a + b\n)\n", []),
    ],
)
def test_a_hunk_is_put_back_unless_it_cannot_matter(path, old, new, expected):
    assert tried(path, old, new) == expected


def test_brackets_that_change_the_meaning_are_put_back():
    assert "the old `x = a + b * c` is put back" in tried("a.py", "x = a + b * c\n", "x = (a + b) * c\n")


def test_bytes_that_are_not_utf_8_shift_nothing():
    source = "# caf\udce9 \udce9\udce9\ndef f(a):\n    return a + 1\n"
    (target,) = found("f.py", "", source)
    data = source.encode(errors="surrogateescape")
    assert marks.broken("f.py", data, target.breakages[-1]) == data.replace(b"+ 1", b"+ 2")


def test_marks_and_breakages_leave_real_python_valid():
    pick = random.Random(7)
    for module in (difflib, random):
        data = Path(module.__file__).read_bytes()
        every = found("f.py", "", data.decode())
        numbers = {one.mark: number for number, one in enumerate(every) if one.mark is not None}
        ast.parse(marks.marked("f.py", data, numbers, "/log"))
        for target in pick.sample(every, 10):
            ast.parse(marks.broken("f.py", data, pick.choice(target.breakages)))
