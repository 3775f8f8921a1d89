"""Every change of tests/rigs/hollow.yaml, under the real pytest, Node and Go."""

import subprocess

import pytest

from bot.proof.pinned import marks
from bot.proof.pinned.targets import Hunk, Source, targets
from tests.rigs import hollow
from tests.rigs.proof import changed, project, verdicts

pytestmark = pytest.mark.real


@pytest.fixture(scope="module")
def shop(request, tmp_path_factory):
    base = hollow.SHOPS[request.param]
    with project(tmp_path_factory.mktemp(request.param), base.files, test=base.command, pinned_budget=600) as made:
        yield made


def each(changes):
    cases = [pytest.param(change.language, change, id=str(change)) for change in changes]
    return pytest.mark.parametrize(("shop", "change"), cases, indirect=["shop"], scope="module")


@each(hollow.HOLLOW)
def test_the_line_that_no_test_holds_is_listed(shop, change):
    proof = shop.prove(change.files)
    assert any(found.line <= change.line <= found.end for found in proof.unpinned), proof
    assert verdicts(proof)["Pinned"] != "passed"


@each(hollow.WELL_TESTED)
def test_a_well_tested_change_has_nothing_listed(shop, change):
    proof = shop.prove(change.files)
    assert proof.unpinned == ()
    assert set(verdicts(proof).values()) == {"passed"}, proof.rows


RUST = """#![deny(warnings)]
const fn limit() -> i32 { 9 }
fn fee(n: i32) -> i32 {
    #[cfg(any())]
    missing(1);
    match n {
        0 => {
            return limit() + 1;
        }
        _ => n + 1,
    }
}
fn main() { std::process::exit(fee(1) - 2) }
"""
JAVA = """class Shop {
    Shop() { this(1); }
    Shop(int n) { super(); }
    static int fee(int n) {
        switch (n) {
            case 0:
                return 9;
            default:
                return n + 1;
        }
    }
    public static void main(String[] words) { System.exit(fee(1) - 2); }
}
"""


@pytest.mark.parametrize(
    ("path", "source", "command", "runs", "never"),
    [("shop.rs", RUST, "rustc shop.rs && ./shop", 10, 8), ("Shop.java", JAVA, "java Shop.java", 9, 7)],
    ids=["rust", "java"],
)
def test_marks_compile_and_tell_which_lines_run(tmp_path, path, source, command, runs, never):
    new = Source(path, source.encode())
    found = targets(Source(path, b""), new, [Hunk(range(0), range(len(new.lines)))])
    offsets = {one.line: one.mark for one in found if one.mark is not None}
    numbers = {offset: offset for offset in offsets.values()}
    (tmp_path / path).write_bytes(marks.marked(path, new.data, numbers, str(tmp_path / "log")))
    subprocess.run(command, shell=True, cwd=tmp_path, check=True)
    reached = marks.reached((tmp_path / "log").read_text(), [])
    assert offsets[runs] in reached
    assert offsets[never] not in reached


def test_a_file_that_takes_no_marks_is_built_again_for_each_try(tmp_path):
    def shop(rate):
        return {
            "rate.c": f"{rate}\n",
            "shop.py": f"def price(n):\n    return n * int(open('build/rate').read()) + {rate}\n",
            "test_shop.py": f"import shop\n\ndef test_price():\n    assert shop.price(5) == {6 * rate}\n",
        }

    with project(tmp_path, shop(2) | {".gitignore": "build/\n"}, setup="mkdir -p build; cp rate.c build/rate") as calc:
        proof = calc.prove(shop(3), changed("test_price"))
    assert verdicts(proof)["Pinned"] == "passed", proof.unpinned
