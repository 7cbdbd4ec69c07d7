"""Reads the commits of a worktree and of the repositories inside it, without touching an index."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from handrail import lazy_pattern
from handrail.git import Repository
from handrail_checkpoints.vault import Kept, Tree, Vault, content_of

_LONGEST_LIST = 200
_INDEX_ENTRY = lazy_pattern(r"(?s)([^\0]+)\0.*?size: (\d+)[^\n]*\n?")
_LFS_POINTER = lazy_pattern(rb"version https://git-lfs.*\s+oid sha256:((\w\w)(\w\w)\w+)")


@contextmanager
def opened(vault: Vault, tree: Tree, folder: str) -> Iterator[Repository | None]:
    """What holds the commit that `folder` was at: its repository, else the kept copy of that."""
    root, head = vault.root / folder, tree.heads.get(folder)
    found = Repository.find(root)
    git_dir = Path(tree.inner[folder][1]) if folder else found and found.git_dir
    # A submodule's git folder outlives its files.
    repo = git_dir and Repository(root if root.is_dir() else git_dir, git_dir)
    if head and repo and _holds(repo, head):
        yield repo
    elif head and (kept := tree.files.get(f"{folder}.git")) and kept.is_git_folder:
        with TemporaryDirectory(prefix="handrail-") as copy:
            vault.write_out(kept, Path(copy, ".git"))
            repo = Repository(Path(copy), Path(copy, ".git"))
            yield repo if _holds(repo, head) else None
    else:
        yield None


def _holds(repo: Repository, commit: str) -> bool:
    query = ("rev-parse", "-q", "--verify", f"{commit}^{{commit}}")
    return (repo.git_dir / "HEAD").is_file() and bool(repo.text(*query, ok=(0, 1, 128)))


def committed(
    vault: Vault, tree: Tree, names: Iterable[str], *, fetch: bool = False
) -> dict[str, Kept]:
    """The files among `names` that the tree's commits hold. An inner folder stands for all of its.

    With `fetch`, their content is put in the vault.
    """
    by_folder = defaultdict(set)
    found: dict[str, Kept] = {}
    for name in names:
        folder = tree.holder(name)
        by_folder[folder].add(name.removeprefix(folder))
    for folder, wanted in by_folder.items():
        with opened(vault, tree, folder) as repo:
            files = _listed(repo, str(tree.heads[folder]), wanted) if repo else {}
            files = _fetched(repo, files, vault) if fetch and repo and files else files
        found |= {folder + name: kept for name, kept in files.items()}
    return found


def _listed(repo: Repository, head: str, wanted: set[str]) -> dict[str, Kept]:
    everything = "" in wanted
    chosen = () if everything or len(wanted) > _LONGEST_LIST else wanted
    listed = repo.run("ls-tree", "-rz", head, "--", *chosen, env={"GIT_LITERAL_PATHSPECS": "1"})
    found = {}
    for line in os.fsdecode(listed).split("\0")[:-1]:
        facts, name = line.split("\t", 1)
        mode, kind, content = facts.split()
        if kind == "blob" and (everything or name in wanted):
            found[name] = Kept(content, int(mode, 8), 0)
    return found


def _sizes_on_disk(repo: Repository) -> dict[str, int]:
    """The size that each file had when git last looked at it."""
    listed = repo.text("ls-files", "-z", "--debug", ok=(0, 128), timeout=None)
    return {name: int(size) for name, size in _INDEX_ENTRY.findall(listed)}


def _fetched(repo: Repository, files: dict[str, Kept], vault: Vault) -> dict[str, Kept]:
    """The files as a checkout would write them, line endings included.

    A Git LFS file comes from the local LFS store, and is left out if that lacks it. So is a file
    behind any other filter, since the commit does not hold its true bytes.
    """
    names = os.fsencode("\0".join(files))
    told = os.fsdecode(repo.run("check-attr", "-z", "--stdin", "filter", stdin=names)).split("\0")
    filters = dict(zip(told[::3], told[2::3], strict=False))
    files = {n: kept for n, kept in files.items() if filters[n] in ("unspecified", "unset", "lfs")}
    sizes = _sizes_on_disk(repo)
    listing = "".join(f"{kept.mode:o} {kept.content}\t{name}\0" for name, kept in files.items())
    fetched = {}
    with TemporaryDirectory(prefix="handrail-") as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index"}
        fill = ("update-index", "--no-split-index", "--add", "-z", "--index-info")
        repo.run(*fill, stdin=os.fsencode(listing), env=env, timeout=None)
        # A partial clone lacks some content, and a hook fetches nothing.
        checkout = ("checkout-index", "--all", f"--prefix={folder}/files/")
        repo.run(*checkout, env=env, ok=(0, 1), timeout=None)
        for name in files:
            path = Path(folder, "files", name)
            with suppress(FileNotFoundError):
                data = content_of(path)
                if pointer := _LFS_POINTER.match(data):
                    parts = map(os.fsdecode, pointer.group(2, 3, 1))
                    data = repo.common_dir.joinpath("lfs/objects", *parts).read_bytes()
                elif sizes.get(name, len(data)) != len(data):
                    # The file did not have the line endings that a checkout gives.
                    stored = repo.run("cat-file", "blob", files[name].content)
                    data = stored if len(stored) == sizes[name] else data
                fetched[name] = Kept(vault.put(data), path.lstat().st_mode, len(data))
    return fetched
