"""Splits a large diff among several reviewers and joins their verdicts, so that unread code is never approved."""

import re
from collections.abc import Callable, Iterator, Sequence

from bot.agents.data_blocks import fence
from bot.engine.result import Result
from bot.errors import StepError
from bot.git.patterns import Patterns
from bot.text import paragraphs, section, some

MAX_PARTS = 20
_PASSING = {"pass", "approve", "approved", "accept", "ok", "complete"}
_FILE_START = re.compile(r"^(?=diff --git )", re.MULTILINE)
_ONE_PATH = re.compile(r"diff --git a/(.+) b/\1\n")  # a renamed file is always read
_GENERATED = """
    package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock deno.lock .pnp.cjs uv.lock poetry.lock
    pdm.lock Pipfile.lock pixi.lock pylock.toml conda-lock.yml Cargo.lock go.sum go.work.sum Gemfile.lock composer.lock
    gradle.lockfile packages.lock.json Package.resolved Podfile.lock pubspec.lock mix.lock flake.lock
    .terraform.lock.hcl MODULE.bazel.lock *.min.js *.min.css *.js.map *.css.map *.pb.go *_pb2.py *_pb2.pyi *_pb2_grpc.py
"""
_MARKED = re.compile(
    r"^\W*(@generated\b|.{0,40}\bgenerated\b.{0,120}\bdo not (edit|modify))", re.IGNORECASE | re.MULTILINE
)


def without_generated(diff: str, read: Callable[[str], str | None]) -> tuple[str, list[str]]:
    """The diff without its lock files and generated files, and their names.

    `read` gives the default branch's files. Only marks found there count, so a change cannot hide itself by adding one.
    """
    files = _FILE_START.split(diff)
    paths = [found[1] if (found := _ONE_PATH.match(file)) else "" for file in files]
    rules = [*_GENERATED.split(), *_attribute_rules(read(".gitattributes") or "")]
    named = Patterns(*rules)
    generated = [path for path in paths if path and (path in named or _MARKED.search((read(path) or "")[:600]))]
    return "".join(file for file, path in zip(files, paths, strict=True) if path not in generated), generated


def _attribute_rules(attributes: str) -> Iterator[str]:
    """`linguist-generated`, which is what GitHub goes by, as patterns in the manner of .gitignore."""
    for pattern, *words in filter(None, map(str.split, attributes.splitlines())):
        if {"linguist-generated", "linguist-generated=true"} & set(words):
            yield pattern
        elif {"-linguist-generated", "linguist-generated=false"} & set(words):
            yield f"!{pattern}"


def parts(diff: str, size: int, generated: Sequence[str] = ()) -> list[str]:
    """What to put to each of the reviewers, with about `size` characters of the diff in each."""
    packed = [""]
    for piece in _pieces(diff, size):
        if packed[-1] and len(packed[-1]) + len(piece) > size:
            packed.append("")
        if len(packed) > MAX_PARTS:
            raise StepError(
                "too_large",
                f"The change is too large to review: {len(diff):,} characters of diff, and the limit is "
                f"{MAX_PARTS} parts of {size:,}. Split the requirement, or raise the reviewer lane's context_tokens.",
            )
        packed[-1] += piece
    names = fence("generated files that also changed; you need not read them", some(generated, 50)) if generated else ""
    if len(packed) == 1:
        return [section("# The change", diff and fence("diff", diff), names)]
    return [
        f"# The change, part {number} of {len(packed)}\n\n"
        "Others review the other parts, and a fault in any part fails the whole. Judge this part. The workspace holds "
        "the whole change, so look there before you call something missing.\n\n"
        + paragraphs(fence("diff", part), names)
        for number, part in enumerate(packed, 1)
    ]


def whole(results: Sequence[Result], outcomes: Sequence[str]) -> Result:
    """One verdict from the parts' verdicts: the first that does not pass, with what every part found."""
    if len(results) == 1 or results[-1].question:
        return results[-1]
    failing = [result for result in results if result.status != "ok" or result.outcome not in _PASSING]
    if _PASSING.isdisjoint(outcomes) and len({(result.status, result.outcome) for result in results}) > 1:
        raise StepError(
            "bad_result",
            "The parts of the review disagree, and their outcomes cannot be ranked. "
            "Name the passing outcome `pass`, or raise the reviewer lane's context_tokens.",
        )
    numbered = sorted(enumerate(results, 1), key=lambda pair: pair[1] not in failing)
    lists = ("artifacts", "warnings", "not_checked", "open_issues", "decisions", "pitfalls", "todo")
    return (failing or results)[0].model_copy(
        update={name: tuple(item for result in results for item in getattr(result, name)) for name in lists}
        | {"summary": "\n\n".join(f"Part {n} of {len(results)} ({r.outcome}): {r.summary}" for n, r in numbered)}
    )


def noting_unread(result: Result, generated: Sequence[str]) -> Result:
    """The result, with a line that tells the maintainer which files no reviewer was given."""
    if not generated:
        return result
    line = f"Generated files and lock files were not read: {some(generated, 20)}."
    return result.model_copy(update={"not_checked": (*result.not_checked, line)})


def _pieces(diff: str, size: int) -> Iterator[str]:
    """Whole files where they fit. A longer one is cut between lines, and each piece names the file."""
    for file in _FILE_START.split(diff):
        heading, start = "", 0
        while len(file) - start > size:
            end = file.rfind("\n", start, start + size) + 1 or start + size
            yield heading + file[start:end]
            heading, start = "\n" + file.partition("\n")[0][:500] + " (continued)\n", end
        yield heading + file[start:]
