"""The files that a command's paths stand for. `--server` uses this too, so it needs no Django."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

SUFFIXES = (".yaml", ".yml", ".json")


def read_path(path: str, limit: int) -> bytes:
    """At most one byte past the limit, which is enough for the reader to refuse it. `-` is standard input."""
    with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
        return file.read(max(limit + 1, 0))


def read_paths(paths: Sequence[str], limit: int) -> list[tuple[str, bytes]]:
    """Each file's name and content, within one limit. A folder with no such files reads as an empty file."""
    files = []
    seen: set[Path] = set()
    for path in paths:
        is_folder = path not in ("", "-") and Path(path).is_dir()
        if not (names := list(_in_folder(path)) if is_folder else [path]):
            files.append((path, b""))
        for name in names:
            if (real := Path(name).resolve()) not in seen:
                seen.add(real)
                files.append((name, read_path(name, limit)))
                limit -= len(files[-1][1])
    return files


def cannot_read(error: OSError) -> str:
    return f"cannot read {error.filename}: {error.strerror}"


def _in_folder(folder: str, above: frozenset[Path] = frozenset()) -> Iterator[str]:
    """A file that is passed over would have its journals pruned, so links are followed and errors raised."""
    if (real := Path(folder).resolve()) in above:
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith("."):
            continue
        if entry.is_symlink():
            entry.stat()
        if entry.is_dir():
            yield from _in_folder(entry.path, above | {real})
        elif entry.name.lower().endswith(SUFFIXES):
            yield entry.path
