"""Puts a ledger's pages on disk. A long run has tens of thousands, which is why this does without pathlib."""

# ruff: noqa: PTH102, PTH105, PTH123

import os
from collections.abc import Mapping
from pathlib import Path
from threading import get_native_id


def write_pages(folder: Path, pages: Mapping[str, bytes]) -> list[str]:
    """Write the pages that differ from their files, in order, and name them. Nothing is synced."""
    folder.mkdir(parents=True, exist_ok=True)
    is_new = {"": False}  # by subfolder; in a new one there is nothing to compare with
    written = []
    for name, data in pages.items():
        path = f"{folder}/{name}"
        if _make(folder, name.rpartition("/")[0], is_new):
            _write(path, data)
        elif _read(path) != data:
            _write(draft := f"{folder}/.{get_native_id()}.draft", data)
            os.replace(draft, path)  # an agent may be reading it
        else:
            continue
        written.append(name)
    return written


def _make(folder: Path, name: str, is_new: dict[str, bool]) -> bool:
    if name not in is_new:
        _make(folder, name.rpartition("/")[0], is_new)
        try:
            os.mkdir(f"{folder}/{name}")
            is_new[name] = True
        except FileExistsError:
            is_new[name] = False
    return is_new[name]


def _read(path: str) -> bytes | None:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except FileNotFoundError:
        return None


def _write(path: str, data: bytes) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
    try:
        while data:
            data = data[os.write(descriptor, data) :]
    finally:
        os.close(descriptor)
