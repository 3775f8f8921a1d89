"""Packing the bot as a wheel. It is pure Python, so that takes no build tool and no network."""

import hashlib
import io
import tomllib
from base64 import urlsafe_b64encode
from importlib.metadata import Distribution
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

PACKAGE = Path(__file__).parents[1]

_FIXED = {
    "WHEEL": "Wheel-Version: 1.0\nGenerator: autodev\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "entry_points.txt": "[console_scripts]\nautodev = bot.cli.main:main\n",
}


def of_checkout(root: Path) -> tuple[str, bytes]:
    """The wheel's file name and content."""
    project = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return _pack(root / "bot", project["version"], project["dependencies"], (root / "LICENSE").read_text())


def of_installed(installed: Distribution) -> tuple[str, bytes]:
    needs = [line for line in installed.requires or () if "extra ==" not in line]
    return _pack(PACKAGE, installed.version, needs, installed.read_text("licenses/LICENSE") or "")


def _pack(package: Path, version: str, needs: list[str], licence: str) -> tuple[str, bytes]:
    about = f"autodev-{version}.dist-info"
    metadata = ["Metadata-Version: 2.1", "Name: autodev", f"Version: {version}"]
    metadata += [f"Requires-Dist: {line}" for line in needs]
    texts = {**_FIXED, "METADATA": "\n".join(metadata) + "\n", "licenses/LICENSE": licence}
    files = _contents(package, "bot") | {f"{about}/{name}": text.encode() for name, text in texts.items()}
    rows = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{about}/RECORD"] = "".join([*rows, f"{about}/RECORD,,\n"]).encode()
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            archive.writestr(ZipInfo(name), data, ZIP_DEFLATED)  # with no date, the same code gives the same bytes
    return f"autodev-{version}-py3-none-any.whl", buffer.getvalue()


def _contents(path: Path, name: str) -> dict[str, bytes]:
    """Links are followed: that is how the graphs and the action come to be inside the package."""
    if not path.is_dir():
        return {name: path.read_bytes()}
    children = [child for child in sorted(path.iterdir()) if not child.name.startswith((".", "__pycache__"))]
    return {inner: data for child in children for inner, data in _contents(child, f"{name}/{child.name}").items()}


def _digest(data: bytes) -> str:
    return urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
