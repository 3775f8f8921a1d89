"""A repository's commits and trees. Nothing here touches the user's checkout, index or branches.

Paths are `os.fsdecode`d, so a name that is not UTF-8 comes through intact.
"""

import os
import re
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath

from bot.git import trees
from bot.git.command import Git, GitError, split
from bot.git.isolated import EMAIL, NAME, isolated_git, lay_out
from bot.git.objects import MISSING, Objects
from bot.git.trees import EXECUTABLE, FILE, Change, Entry

MAX_LINES, MAX_DIFF_BYTES = 1_000_000, 48 * 2**20  # of one change

_OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


@dataclass(frozen=True)
class Merge:
    tree: str  # holds conflict markers where there are conflicts
    conflicts: tuple[str, ...]


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root
        # For refs, remotes and the user's checkout: it reads their settings, but runs no hook.
        self.git = Git(root, {"GIT_COMMITTER_NAME": NAME, "GIT_COMMITTER_EMAIL": EMAIL})
        # An id names the same content for ever.
        self._object = lru_cache(512)(self._read_object)
        self._listing = lru_cache(2048)(self._read_listing)
        self._changes = lru_cache(64)(lambda old, new: trees.changes(self.isolated, old, new))
        self._entries = lru_cache(8)(lambda tree, *under: trees.entries(self.isolated, tree, *under, recursive=True))
        self._merge = lru_cache(64)(self._merge_trees)
        self._ancestry: set[tuple[str, str]] = set()

    @classmethod
    def find(cls, path: Path) -> "Repository | None":
        """The repository whose checkout holds this path. Starts no process."""
        path = path.resolve()
        for folder in (path, *path.parents):
            if (folder / ".git").is_file() or (folder / ".git/HEAD").is_file():
                return cls(folder)
        return None

    @cached_property
    def _layout(self) -> list[str]:
        return self.git.text("rev-parse", "--show-object-format", "--git-common-dir").split("\n", 1)

    @property
    def object_format(self) -> str:
        return self._layout[0]

    @property
    def git_dir(self) -> Path:
        """Where objects and refs are, also when `root` is a linked worktree."""
        return (self.root / self._layout[1]).resolve()

    @cached_property
    def isolated(self) -> Git:
        """For objects: no setting of the user's applies, and it sees no refs."""
        return isolated_git(self.git_dir, self.object_format)

    @cached_property
    def objects(self) -> Objects:
        return Objects(self.isolated)

    def remote_name(self) -> str | None:
        """`origin`, or else the only remote."""
        return self._remote()[0]

    def remote_url(self) -> str | None:
        return self._remote()[1]

    def _remote(self) -> tuple[str, str] | tuple[None, None]:
        answer = self.git.attempt("config", "-z", "--get-regexp", r"^remote\..*\.url$")
        rows = (row.partition("\n") for row in split(answer.out))
        urls = {key.removeprefix("remote.").removesuffix(".url"): url for key, _, url in rows}
        name = next(iter(urls)) if len(urls) == 1 else "origin"
        return (name, urls[name]) if urls.get(name) else (None, None)

    def resolve(self, revision: str) -> str | None:
        """The commit that a name or id stands for, if it is here."""
        answer = self.git.attempt("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        if answer.code > 1:
            raise GitError(f"git cannot read {self.root}: {answer.error}")
        return answer.out.decode().strip() if answer.code == 0 else None

    def missing(self, objects: Collection[str]) -> list[str]:
        """Those of these ids that are not here."""
        return [name for name in objects if not self.objects.has(name)]

    def edge(self) -> set[str]:
        """The commits at which a shallow clone's history ends."""
        shallow = self.git_dir / "shallow"
        return set(shallow.read_text().split()) if shallow.exists() else set()

    def refs(self, prefix: str, *options: str) -> dict[str, str]:
        rows = self.git.text("for-each-ref", "--format=%(refname) %(objectname)", *options, prefix).split("\n")
        return dict(row.split(" ") for row in rows if row)

    def set_ref(self, name: str, commit: str | None) -> None:
        self.git.run("update-ref", *(("--", name, commit) if commit else ("-d", "--", name)))

    def tree(self, commit_or_tree: str) -> str:
        name = self.identify(commit_or_tree)
        kind, content = self._object(name)
        return name if kind == "tree" else content.split(maxsplit=2)[1].decode()

    def parents(self, commit: str) -> list[str]:
        header = self._object(self.identify(commit))[1].partition(b"\n\n")[0]
        return [parent.decode() for parent in re.findall(rb"^parent (\w+)$", header, re.MULTILINE)]

    def time(self, commit: str) -> int:
        """When it was committed, by its maker's word."""
        found = re.search(rb"^committer .* (\d+) \S+$", self._object(self.identify(commit))[1], re.MULTILINE)
        return int(found[1]) if found else 0

    def message(self, commit: str) -> str:
        return self._object(self.identify(commit))[1].partition(b"\n\n")[2].decode(errors="replace").rstrip("\n")

    def read(self, commit_or_tree: str, path: str) -> bytes | None:
        """A file's bytes, or None if the path is missing or not a file."""
        entry = self.entry(commit_or_tree, path)
        if not entry or entry.mode in (trees.FOLDER, trees.SUBMODULE):
            return None
        return self._read_object(str(entry.content))[1]

    def entry(self, commit_or_tree: str, path: str) -> Entry | None:
        """Git searches a folder from its start for each name, which for thousands of files takes quadratic time."""
        found: Entry | None = Entry(trees.FOLDER, self.tree(commit_or_tree))
        for name in path.split("/"):
            if not found or found.mode != trees.FOLDER:
                return None
            found = self._listing(str(found.content)).get(name)
        return found

    def fill_in(self, tree: str) -> None:
        """Have a partial clone download the tree's files, which git does in one batch for a diff."""
        if self.is_partial:
            self.git.run("diff-tree", "-r", "--shortstat", self.isolated.text("mktree"), tree)

    @cached_property
    def is_partial(self) -> bool:
        return any(self.git_dir.glob("objects/pack/*.promisor"))

    def entries(self, commit_or_tree: str, under: str = "") -> Mapping[str, Entry]:
        return self._entries(self.tree(commit_or_tree), *filter(None, [under]))

    def subfolders(self, tree: str) -> dict[str, str]:
        """The trees directly inside one, by name."""
        return {name: str(entry.content) for name, entry in self._listing(tree).items() if entry.mode == trees.FOLDER}

    def _read_listing(self, tree: str) -> dict[str, Entry]:
        rows = re.findall(rb"(?s)(\d+) ([^\0]+)\0(.{%d})" % (len(tree) // 2), self._read_object(tree)[1])
        return {os.fsdecode(name): Entry(mode.decode().zfill(6), id.hex()) for mode, name, id in rows}

    def files(self, commit_or_tree: str, under: str = "") -> list[str]:
        return list(self.entries(commit_or_tree, under))

    def changes(self, old: str, new: str) -> list[Change]:
        return list(self._changes(self.identify(old), self.identify(new)))

    def diff(self, old: str, new: str) -> str:
        """A diff that is longer than any change may be is cut short, and says so."""
        with self.isolated.start("diff-tree", "-r", "-p", "-M", self.identify(old), self.identify(new)) as git:
            assert git.stdout
            text = git.stdout.read(MAX_DIFF_BYTES)
            if git.stdout.read(1):
                git.kill()
                text += b"\n[The rest of the diff is left out.]\n"
            elif git.wait():
                raise GitError(f"git cannot compare {old} with {new} in {self.root}. Fetch them, then try again.")
        return text.decode(errors="replace")

    def too_large(self, old: str, new: str) -> str | None:
        """Why the change is too large to compare or review, if it is. Git needs some 100 bytes for each line."""
        for path in trees.differences(self.isolated, self.identify(old), self.identify(new)):
            for end in (old, new):
                entry = self.entry(end, path)
                if entry and self.objects.size(str(entry.content)) > MAX_LINES:
                    data = self.read(end, path) or b""
                    if b"\0" not in data[:8000] and (len(data) > MAX_DIFF_BYTES // 2 or data.count(b"\n") > MAX_LINES):
                        return f"{path} has over {MAX_LINES:,} lines or {MAX_DIFF_BYTES >> 21} MiB of text"
        changes = self.changes(old, new)
        if sum(change.added + change.removed for change in changes) > MAX_LINES:
            return f"it adds or removes over {MAX_LINES:,} lines"
        written = [self.entry(new, change.path) for change in changes if change.added]
        sizes = (self.objects.size(str(entry.content)) for entry in written if entry)
        if sum(sizes) > MAX_DIFF_BYTES // 2 and self.diff(old, new).endswith("left out.]\n"):
            return f"its diff is over {MAX_DIFF_BYTES >> 20} MiB"
        return None

    def conflict_markers(self, old: str, new: str) -> list[str]:
        """The files that have more conflict markers in `new` than in `old`. Our merges label them with commit ids."""
        ends = self.identify(old), self.identify(new)
        suspects = split(
            self.isolated.run("diff-tree", "-r", "-z", "-M", "--name-only", "-G^>>>>>>> [0-9a-f]{40}", *ends)
        )
        return [path for path in suspects if self._markers(new, path) > self._markers(old, path)]

    def _markers(self, commit: str, path: str) -> int:
        return len(re.findall(rb"(?m)^>>>>>>> [0-9a-f]{40}", self.read(commit, path) or b""))

    def is_ancestor(self, older: str, newer: str) -> bool:
        """A commit is its own ancestor. Only yes is remembered, since a shallow history can grow."""
        pair = self.identify(older), self.identify(newer)
        if pair[0] == pair[1] or pair in self._ancestry:
            return True
        if self.isolated.attempt("merge-base", "--is-ancestor", *pair).code:
            return False
        self._ancestry.add(pair)
        return True

    def merge_base(self, one: str, other: str) -> str | None:
        return (
            self.isolated.attempt("merge-base", self.identify(one), self.identify(other)).out.decode().strip() or None
        )

    def trailers(self, commit: str, key: str) -> set[str]:
        """Every value of this trailer in the commit's history."""
        values = f"--format=%(trailers:key={key},valueonly,unfold)"
        log = self.isolated.run("log", "-i", "-F", f"--grep={key}", values, self.identify(commit), "--")
        return set(log.decode(errors="replace").split("\n")) - {""}

    def commit(self, tree: str, parents: Sequence[str], message: str, sign_off: bool = False) -> str:
        text = message.replace("\0", "").rstrip().encode(errors="replace") + b"\n"
        if sign_off:
            trailer = f"--trailer=Signed-off-by: {NAME} <{EMAIL}>"
            text = self.isolated.run("interpret-trailers", "--no-divider", trailer, stdin=text)
        links = [word for parent in parents for word in ("-p", self.identify(parent))]
        return self.isolated.text("commit-tree", *links, self.identify(tree), stdin=text)

    def with_files(self, commit_or_tree: str, files: Mapping[str, bytes | None]) -> str:
        """The tree with these files written or deleted. An executable stays executable."""
        tree = self.tree(commit_or_tree)
        scripts = {path for path in files if (old := self.entry(tree, path)) and old.mode == EXECUTABLE}
        edits = {
            path: None if data is None else Entry(EXECUTABLE if path in scripts else FILE, data)
            for path, data in files.items()
        }
        return trees.edit(self.isolated, tree, edits)

    def overlay(self, onto: str, source: str, paths: Collection[str]) -> str:
        """The tree of `onto`, with these files or folders as `source` has them."""
        tree, wanted = self.tree(onto), set(paths)
        edits = {
            path: entry
            for path, entry in trees.differences(self.isolated, tree, self.identify(source)).items()
            if path in wanted or not wanted.isdisjoint(map(str, PurePosixPath(path).parents))
        }
        return trees.edit(self.isolated, tree, edits) if edits else tree

    def merge(self, ours: str, theirs: str) -> Merge:
        return self._merge(self.identify(ours), self.identify(theirs))

    def _merge_trees(self, ours: str, theirs: str) -> Merge:
        answer = self.isolated.attempt("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
        if not answer.out:
            raise GitError(f"git cannot merge {theirs} into {ours}: {answer.error}")
        tree, *conflicts = split(answer.out)
        if answer.code and not conflicts:  # such as a folder that one side split in two
            conflicts = ["."]
        return Merge(tree, tuple(conflicts))

    def bundle(self, commit: str, have: Sequence[str], destination: Path) -> None:
        """Pack a commit for a repository that already holds `have`."""
        commit = self.identify(commit)
        known = [self.identify(name) for name in have]
        if any(self.is_ancestor(commit, name) for name in known):  # git refuses to write an empty bundle
            known = self.isolated.text("rev-parse", f"{commit}^@").split()
        with tempfile.TemporaryDirectory() as folder:  # a bundle's tip needs a ref
            lay_out(Path(folder), self.object_format, bare=True)
            Path(folder, "refs/heads/work").write_text(f"{commit}\n")
            git = self.isolated.using(GIT_DIR=folder)
            git.run("bundle", "create", "--quiet", str(destination.absolute()), "work", *(f"^{n}" for n in known))

    def unbundle(self, path: Path) -> str:
        """Take in a bundle's objects, checked for form and completeness, and return its commit. Moves no ref."""
        with path.open("rb") as bundle:
            header, _, pack = bundle.read().partition(b"\n\n")
        tip = re.search(rb"^([0-9a-f]{40,64}) ", header, re.MULTILINE)
        if not tip or not header.startswith(b"# v"):
            raise GitError(f"{path} is not a git bundle.")
        # `git bundle unbundle` skips fsck, and so does `git fetch` before 2.46.
        self.isolated.run("index-pack", "--stdin", "--fix-thin", "--strict", stdin=pack)
        if not (commit := self.resolve(tip[1].decode())):
            raise GitError(f"{path} does not hold the commit that it names.")
        return commit

    def identify(self, revision: str) -> str:
        """An id as it is, or the commit that a name stands for now."""
        if _OBJECT_ID.fullmatch(revision):
            return revision
        if commit := self.resolve(revision):
            return commit
        if not self.git.text("rev-list", "--all", "-1"):
            raise GitError(f"{self.root} has no commits yet. Make a first commit, then run autodev again.")
        raise GitError(f"{self.root} has no commit named {revision}.")

    def kind(self, name: str) -> str:
        """`commit`, `tree` or `blob`."""
        return self._object(self.identify(name))[0]

    def _read_object(self, name: str) -> tuple[str, bytes]:
        found = self.objects.read(name)
        if found == MISSING and self.is_partial:
            found = Objects(self.git).read(name)  # the user's git can download it
        if found == MISSING:
            raise GitError(f"{self.root} does not hold {name}. Fetch it, then try again.")
        return found
