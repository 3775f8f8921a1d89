"""Outside programs and sources for the slow tier. Each is installed at first use and kept under `.tools/`."""

import fcntl
import hashlib
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from bot.config.model import Config
from bot.proof.paths import protected

TOOLS = Path(__file__).resolve().parents[2] / ".tools"


def conda(*specs):
    """The prefix of an environment with these conda-forge packages. Programs are in its `bin`."""

    def install(prefix):
        channel = ["--override-channels", "--channel", "conda-forge"]
        _run("micromamba", "create", "--yes", "--root-prefix", TOOLS / "mamba", "--prefix", prefix, *channel, *specs)

    return _once("conda", specs, install)


def npm(*specs):
    """A folder whose `node_modules` holds these packages. Programs are in `node_modules/.bin`."""

    def install(folder):
        folder.mkdir()
        _run("npm", "install", "--no-audit", "--no-fund", "--prefix", folder, *specs)

    return _once("npm", specs, install)


def pip(*specs):
    """A virtual environment with these packages. Programs are in its `bin`."""

    def install(folder):
        _run(sys.executable, "-m", "venv", folder)
        _run(folder / "bin/python", "-m", "pip", "install", *specs)

    return _once("pip", specs, install)


def maven(files):
    """A local Maven repository with all that `mvn test` needs in a project of these files."""

    def download(folder):
        for path, text in files.items():
            (folder / "project" / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / "project" / path).write_text(text)
        _run("mvn", "--batch-mode", "--file", folder / "project", f"-Dmaven.repo.local={folder / 'jars'}", "test")

    return _once("maven", files.values(), download) / "jars"


def sdist(name, version):
    """A Python package's unpacked source archive. It is shared: copy it before changing it."""

    def download(folder):
        only_source = ["--no-deps", "--no-binary", name]
        _run(pip("pip") / "bin/python", "-m", "pip", "download", *only_source, "--dest", folder, f"{name}=={version}")
        _unpack(folder)

    return next(_once("sdist", (name, version), download).iterdir())


def npm_source(name, version):
    """An npm package's unpacked archive. It is shared: copy it before changing it."""

    def download(folder):
        folder.mkdir()
        _run("npm", "pack", "--ignore-scripts", "--pack-destination", folder, f"{name}@{version}")
        _unpack(folder)

    return next(_once("npm-source", (name, version), download).iterdir())


def release_files(root):
    """An unpacked archive's files, without what packaging added and what no agent may touch."""
    files = {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}
    left_out = {"PKG-INFO", *protected(Config(), files, ())}
    return {path: data for path, data in files.items() if path not in left_out and ".egg-info/" not in path}


def _once(kind, specs, install):
    words = " ".join(specs)
    name = "-".join([kind, re.sub(r"\W+", "-", words)[:32], hashlib.sha256(words.encode()).hexdigest()[:8]])
    folder, done = TOOLS / name, TOOLS / f"{name}.done"
    TOOLS.mkdir(exist_ok=True)
    with (TOOLS / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (done.exists() and folder.exists()):
            shutil.rmtree(folder, ignore_errors=True)
            install(folder)
            done.touch()
    return folder


def _unpack(folder):
    (archive,) = folder.iterdir()
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    archive.unlink()


def _run(program, *arguments):
    if not shutil.which(program):
        raise RuntimeError(f"The slow tests need `{program}` on PATH. Install it, then run them again.")
    command = [str(word) for word in (program, *arguments)]
    ran = subprocess.run(command, cwd=TOOLS, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if ran.returncode:
        raise RuntimeError(f"`{' '.join(command)}` failed:\n{ran.stdout[-2000:]}{ran.stderr[-4000:]}")
