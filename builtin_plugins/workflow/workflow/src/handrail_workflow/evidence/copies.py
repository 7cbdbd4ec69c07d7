"""Builds a temporary copy of the project in which chosen files are as they were at the base."""

from __future__ import annotations

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from handrail_kit import git
from handrail_kit.file_classes import BUILD_OUTPUT, CACHES, TESTS
from handrail_workflow.content import Content, Diff

MAX_COPIED_BYTES = 50 << 20


@contextmanager
def with_reverted(content: Content, diff: Diff, reverted: Collection[str]) -> Iterator[Path]:
    """Yield the root of a copy of `content`, with the changes to the files `reverted` undone.

    Installed dependencies and ignored folders are linked, not copied. Caches and build output are
    left out, because they were made from the new code.
    """
    repo, source = content.layout.repo, content.layout.root
    with git.temporary_checkout(repo, git.commit_id(repo) or "HEAD", empty=True) as root:
        old_ids = {name: diff.old[name] for name in reverted if name in diff.old}
        old = git.read_blobs(repo, old_ids.values(), timeout=None)
        for name, blob in old_ids.items():
            if blob in old:
                _write(root / name, old[blob])
        ignored = [entry.name for entry in repo.status.entries if entry.staged == "!"]
        kept = [
            name for name in ignored if not (CACHES.matches(name) or BUILD_OUTPUT.matches(name))
        ]
        for name in sorted({*content.blobs, *kept}.difference(reverted)):
            with suppress(FileExistsError, FileNotFoundError, NotADirectoryError, PermissionError):
                _copy(source / name, root / name)
        for folder in {Path(), *(p for name in content.blobs for p in Path(name).parents)}:
            _link_dependencies(source, root, folder)
        yield root


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    if data.startswith(b"#!"):
        path.chmod(0o755)


def _copy(source: Path, target: Path) -> None:
    # A folder that was linked earlier leads back into the project, which must not be written to.
    if os.path.realpath(target.parent) != str(target.parent) or os.path.lexists(target):
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_symlink() or (source.is_file() and source.stat().st_size <= MAX_COPIED_BYTES):
        shutil.copy2(source, target, follow_symlinks=False)
    elif source.exists():
        target.symlink_to(source)


def _link_dependencies(source: Path, root: Path, folder: Path) -> None:
    if not (root / folder).is_dir():
        return
    for name in (".venv", "venv", "node_modules"):
        original, link = source / folder / name, root / folder / name
        if not original.is_dir() or os.path.lexists(link):
            continue
        if name == "node_modules":
            _link_modules(original, link, source, root)
        else:
            link.symlink_to(original)


def _link_modules(original: Path, mirror: Path, source: Path, root: Path) -> None:
    """Link each module, so that a workspace's own packages can point into the copy."""
    mirror.mkdir()
    for module in original.iterdir():
        real = module.resolve()
        if module.name.startswith("@") and module.is_dir():
            _link_modules(module, mirror / module.name, source, root)
        elif real.is_relative_to(source) and "node_modules" not in real.relative_to(source).parts:
            (mirror / module.name).symlink_to(root / real.relative_to(source))
        elif not module.name.startswith((".vite", ".cache")):
            (mirror / module.name).symlink_to(module)


def import_paths(diff: Diff, root: Path) -> list[Path]:
    """Return the folders from which Python must import the copy's version of the changed code.

    An editable install points at the real project, and would otherwise supply the new code.
    """
    folders = set()
    for name in diff.files:
        if not name.endswith(".py") or TESTS.matches(name):
            continue
        parents = [root / parent for parent in Path(name).parents[:-1]]
        packages = [parent for parent in parents if (parent / "__init__.py").exists()]
        folders |= {parent for parent in parents if parent.name == "src"}
        folders |= {package.parent for package in packages[-1:]}
        if not parents:
            folders.add(root)
    return sorted(folders)
