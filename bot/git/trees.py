"""Reads and edits trees at a cost that follows the size of the change, not of the tree."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from bot.git.command import Git, quoted, split

FILE, EXECUTABLE, SUBMODULE, FOLDER = "100644", "100755", "160000", "040000"

Kind = Literal["added", "modified", "deleted", "renamed"]
_KINDS: dict[str, Kind] = {"A": "added", "D": "deleted", "R": "renamed"}


class Entry(NamedTuple):
    mode: str
    content: str | bytes  # an object's id, or the bytes of a new file


@dataclass(frozen=True)
class Change:
    path: str
    old_path: str | None  # set for a rename
    kind: Kind
    added: int
    removed: int
    binary: bool


def entries(git: Git, tree: str, *paths: str, recursive: bool = False) -> dict[str, Entry]:
    listing = git.using(GIT_LITERAL_PATHSPECS="1").run("ls-tree", "-rz" if recursive else "-z", tree, "--", *paths)
    rows = (row.split("\t", 1) for row in split(listing))
    return {path: Entry(about[:6], about.rpartition(" ")[2]) for about, path in rows}


def differences(git: Git, old: str, new: str) -> dict[str, Entry | None]:
    """The edits that turn one tree into the other."""
    fields = split(git.run("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new))
    rows = ((about.split(), path) for about, path in zip(fields[::2], fields[1::2], strict=True))
    return {path: None if status == "D" else Entry(mode, blob) for (_, mode, _, blob, status), path in rows}


def letters(git: Git, old: str, new: str, folders: bool = True) -> dict[str, str]:
    """Git's letter, such as A, D or M, for each changed file, and for each folder that comes or goes."""
    if old == new:
        return {}
    options = ["-r", "-z", "--no-renames", "--ignore-submodules=none", *(["-t"] if folders else [])]
    fields = split(git.run("diff-tree", *options, old, new))
    rows = zip(fields[::2], fields[1::2], strict=True)
    return {path: about[-1] for about, path in rows if not about.startswith(f":{FOLDER} {FOLDER}")}


def changes(git: Git, old: str, new: str) -> list[Change]:
    fields = iter(split(git.run("diff-tree", "-r", "-z", "-M", "--raw", "--numstat", old, new)))
    named: list[tuple[str, str | None, Kind]] = []
    found: list[Change] = []
    for row in fields:  # every raw row comes first, then the counts in the same order
        if row.startswith(":"):
            kind = _KINDS.get(row.split()[-1][0], "modified")
            old_path = next(fields) if kind == "renamed" else None
            named.append((next(fields), old_path, kind))
            continue
        added, removed, path = row.split("\t", 2)
        if not path:  # a rename's two paths follow
            next(fields), next(fields)
        counts = (0, 0, True) if added == "-" else (int(added), int(removed), False)
        found.append(Change(*named[len(found)], *counts))
    return found


def edit(git: Git, tree: str | None, edits: Mapping[str, Entry | None]) -> str:
    """The tree with these paths replaced, or deleted where the entry is None. Reads only the folders on their way."""
    script = [b"commit refs/scratch\ncommitter - <> 0 +0000\ndata 0\n"]
    if tree:
        script.append(f'M {FOLDER} {tree} ""\n'.encode())
    script += [b"D %s\n" % quoted(path) for path, entry in edits.items() if entry is None]
    script += [_put(path, entry) for path, entry in edits.items() if entry]
    script.append(b'ls ""\n\nreset refs/scratch\n')
    return git.text("fast-import", "--quiet", stdin=b"".join(script)).split()[2]


def _put(path: str, entry: Entry) -> bytes:
    mode, content = entry
    if isinstance(content, str):
        return b"M %s %s %s\n" % (mode.encode(), content.encode(), quoted(path))
    return b"M %s inline %s\ndata %d\n%s\n" % (mode.encode(), quoted(path), len(content), content)
