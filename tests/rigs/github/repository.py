"""The bare repository. Starting git is the slow part, so refs and new objects are plain file work."""

import hashlib
import os
import subprocess
import zlib
from dataclasses import dataclass
from pathlib import Path

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
FOLDER = "40000"
CONFIG = """\
[core]
repositoryformatversion = 0
bare = true
fsync = none
[gc]
auto = 0
[pack]
threads = 1
[uploadpack]
allowFilter = true
allowAnySHA1InWant = true
"""


def git_environ():
    return {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "LC_ALL": "C"}


@dataclass(frozen=True)
class Commit:
    sha: str
    tree: str
    parents: tuple
    author: str  # as git writes it: name <address> seconds zone
    committer: str
    message: str


class Repository:
    def __init__(self, path: Path, default_branch):
        self.path = path
        self.refs = {}  # mirrored in loose files for git; nothing else writes them
        self.refused_files = ()  # paths that no push may hold, as under push protection
        self._reader = None
        self._commits, self._merges, self._counts = {}, {}, {}
        for folder in ("objects/pack", "refs/heads"):
            (path / folder).mkdir(parents=True)
        (path / "config").write_text(CONFIG)
        (path / "HEAD").write_text(f"ref: refs/heads/{default_branch}\n")
        self.write("tree", b"")

    def close(self):
        if self._reader:
            self._reader.communicate()
            self._reader = None

    def git(self, *args, stdin=b"", env=None, check=True):
        env = git_environ() | (env or {})
        return subprocess.run(["git", *args], cwd=self.path, input=stdin, env=env, capture_output=True, check=check)

    def set_ref(self, name, sha):
        file = self.path / name
        if sha is None:
            del self.refs[name]
            file.unlink()
            while file.parent.parent != self.path and not any(file.parent.iterdir()):
                file = file.parent
                file.rmdir()
            return
        file.parent.mkdir(parents=True, exist_ok=True)
        (self.path / "ref.new").write_text(sha + "\n")
        (self.path / "ref.new").replace(file)
        self.refs[name] = sha

    def read(self, sha):
        """An object's kind and bytes; (None, None) if there is none."""
        if self._reader is None:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            self._reader = subprocess.Popen(["git", "cat-file", "--batch"], cwd=self.path, env=git_environ(), **pipes)
        if len(sha) != 40 or not sha.isalnum():
            return None, None
        self._reader.stdin.write(sha.encode() + b"\n")
        self._reader.stdin.flush()
        _, kind, *size = self._reader.stdout.readline().split()
        return (kind.decode(), self._reader.stdout.read(int(size[0]) + 1)[:-1]) if size else (None, None)

    def kind(self, sha):
        return "commit" if sha in self._commits else self.read(sha)[0]

    def write(self, kind, data):
        whole = f"{kind} {len(data)}\0".encode() + data
        sha = hashlib.sha1(whole).hexdigest()
        file = self.path / "objects" / sha[:2] / sha[2:]
        if not file.exists():
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(zlib.compress(whole, 1))
        return sha

    def forget(self, commit):
        self._commits.pop(commit, None)
        (self.path / "objects" / commit[:2] / commit[2:]).unlink(missing_ok=True)

    def commit(self, sha):
        if sha not in self._commits:
            header, _, message = self.read(sha)[1].decode(errors="replace").partition("\n\n")
            pairs = [line.partition(" ")[::2] for line in header.split("\n")]
            named, parents = dict(pairs), tuple(value for key, value in pairs if key == "parent")
            self._commits[sha] = Commit(sha, named["tree"], parents, named["author"], named["committer"], message)
        return self._commits[sha]

    def write_commit(self, tree, parents, message, author, committer, signature=None):
        lines = [f"tree {tree}", *(f"parent {sha}" for sha in parents), f"author {author}", f"committer {committer}"]
        if signature:
            lines.append("gpgsig " + signature.replace("\n", "\n "))
        return self.write("commit", "\n".join([*lines, "", message]).encode())

    def history(self, *tips, without=frozenset()):
        """The commits reachable from the tips, parents first."""
        found, stack = {}, [(tip, False) for tip in tips]
        while stack:
            sha, parents_done = stack.pop()
            if parents_done:
                found[sha] = None
            elif sha not in found and sha not in without:
                stack += [(sha, True), *((parent, False) for parent in self.commit(sha).parents)]
        return found.keys()

    def is_ancestor(self, older, newer):
        return older in self.commit(newer).parents or older in self.history(newer)

    def between(self, base, head):
        return [self.commit(sha) for sha in self.history(head, without=self.history(base))]

    def merge_base(self, one, other):
        shared = self.history(one)
        return next((sha for sha in reversed(self.history(other)) if sha in shared), None)

    def entries(self, tree):
        """name -> (mode, sha)"""
        data, at, found = self.read(tree)[1], 0, {}
        while at < len(data):
            end = data.index(b"\0", at)
            mode, _, name = os.fsdecode(data[at:end]).partition(" ")
            found[name], at = (mode, data[end + 1 : end + 21].hex()), end + 21
        return found

    def walk(self, tree, prefix=""):
        for name, (mode, sha) in self.entries(tree).items():
            yield prefix + name, mode, sha
            if mode == FOLDER:
                yield from self.walk(sha, f"{prefix}{name}/")

    def entry(self, commit, path):
        found = (FOLDER, self.commit(commit).tree)
        for name in filter(None, path.split("/")):
            found = self.entries(found[1]).get(name) if found and found[0] == FOLDER else None
        return found

    def file(self, commit, path):
        found = self.entry(commit, path)
        return self.read(found[1])[1] if found and found[0] != FOLDER else None

    def edit(self, tree, changes):
        """A tree with `path -> (mode, sha) | None` applied."""
        entries, below = self.entries(tree), {}
        for path, entry in changes.items():
            name, _, rest = path.partition("/")
            if rest:
                below.setdefault(name, {})[rest] = entry
            else:
                entries[name] = entry
        for name, inner in below.items():
            mode, sha = entries.get(name) or (None, None)
            edited = self.edit(sha if mode == FOLDER else EMPTY_TREE, inner)
            if edited != EMPTY_TREE or mode == FOLDER:
                entries[name] = (FOLDER, edited) if edited != EMPTY_TREE else None
        rows = sorted(
            (os.fsencode(name + "/" * (entry[0] == FOLDER)), os.fsencode(f"{entry[0]} {name}\0"), entry[1])
            for name, entry in entries.items()
            if entry
        )
        return self.write("tree", b"".join(start + bytes.fromhex(sha) for _, start, sha in rows))

    def with_files(self, tree, files):
        """A tree with `path -> text | bytes | None` applied."""
        data = {path: text.encode() if isinstance(text, str) else text for path, text in files.items()}
        return self.edit(tree, {p: None if d is None else ("100644", self.write("blob", d)) for p, d in data.items()})

    def merge(self, ours, theirs):
        """The tree of git's automatic merge, or None if it conflicts."""
        if (ours, theirs) not in self._merges:
            self._merges[ours, theirs] = self._merge(ours, theirs)
        return self._merges[ours, theirs]

    def _merge(self, ours, theirs):
        if self.is_ancestor(ours, theirs):
            return self.commit(theirs).tree
        done = self.git("merge-tree", "--write-tree", ours, theirs, check=False)
        return done.stdout[:40].decode() if done.returncode == 0 else None

    def pick(self, commit, tree):
        """The tree that cherry-picking the commit onto `tree` gives, or None if it conflicts."""
        # A stand-in child of the commit's parent makes that parent the merge base.
        return self.merge(self.write_commit(tree, commit.parents, "", commit.author, commit.author), commit.sha)

    def line_counts(self, base, head):
        """path -> (added, removed), since the merge base."""
        if (base, head) not in self._counts:
            out = self.git("diff", "--numstat", "--no-renames", "-z", f"{base}...{head}").stdout
            rows = [os.fsdecode(row).split("\t", 2) for row in out.split(b"\0") if row]
            self._counts[base, head] = {p: (int(a.strip("-") or 0), int(r.strip("-") or 0)) for a, r, p in rows}
        return self._counts[base, head]
