"""The repository and its files, layer by layer: base, head, index and worktree."""

from __future__ import annotations

import os
import stat
from itertools import pairwise

from handrail import HandrailError, as_text, as_utf8
from handrail_kit import git
from handrail_kit.git import operation_under_way
from handrail_provenance.query import Facts, Query

LAYERS = ("base", "head", "index", "worktree")
OUR_STAGE = 2


def _uncommitted(query: Query) -> dict[str, list[str]]:
    entries = query.repo.status.entries
    tracked = [entry for entry in entries if entry.staged not in "?!U"]
    return {
        "staged": [entry.name for entry in tracked if entry.staged != "."],
        "unstaged": [entry.name for entry in tracked if entry.unstaged != "."],
        "untracked": [entry.name for entry in entries if entry.staged == "?"],
        "conflicted": [entry.name for entry in entries if entry.staged == "U"],
    }


def repo_state(query: Query) -> Facts:
    status, groups = query.repo.status, _uncommitted(query)
    behind = ahead = None
    if status.head and query.base:
        span = f"{query.commit_id(query.base)}...HEAD"
        behind, ahead = map(int, query.git("rev-list", "--left-right", "--count", span).split())
    trunks = {name.removeprefix("origin/") for name in git.base_branches(query.repo)}
    guessed = not query.requested_base and {"main", "master"} <= trunks
    ambiguities = {
        "HEAD is detached.": not status.branch,
        "There is no commit yet.": not status.head,
        f"A {operation_under_way(query.repo)} is under way.": operation_under_way(query.repo),
        "Both main and master exist; --base chooses.": guessed,
    }
    counts = ", ".join(f"{len(names)} {key}" for key, names in groups.items() if names)
    return {
        "summary": f"On {status.branch or 'a detached HEAD'}: {counts or 'clean'}.",
        "branch": status.branch,
        "head": status.head,
        "base": query.base,
        "ahead": ahead,
        "behind": behind,
        "shallow": bool(query.shallow),
        "ambiguity": [sentence for sentence, applies in ambiguities.items() if applies],
    } | {key: query.limit_rows(key, names) for key, names in groups.items()}


def _entry(query: Query, name: str, layer: str) -> git.TreeEntry | None:
    """A file's mode and object id in one layer."""
    if layer == "worktree":
        return _worktree_entry(query, name)
    if layer == "index":
        return _index_entry(query, name)
    revision = "HEAD" if layer == "head" else query.fork
    entries = git.tree_entries(query.repo, revision, name) if revision else None
    return entries.get(name) if entries else None


def _index_entry(query: Query, name: str) -> git.TreeEntry | None:
    listed = git.index_entries(query.repo, git.literal_pathspec(name))
    found = [entry for entry in listed if entry.name == name]
    if len(found) > 1:
        query.warnings.append(f"{name} has a conflict; the index layer shows this branch's side.")
        found = [entry for entry in found if entry.stage == OUR_STAGE]
    return git.TreeEntry(found[0].mode, found[0].blob) if found else None


def _worktree_entry(query: Query, name: str) -> git.TreeEntry | None:
    path = query.repo.root / name
    if path.is_symlink():
        return git.TreeEntry(
            git.SYMLINK_MODE, git.hash_bytes(query.repo, stored_bytes(query, name))
        )
    if not path.is_file():
        return None
    mode = "100755" if path.stat().st_mode & stat.S_IXUSR else "100644"
    return git.TreeEntry(mode, git.hash_files(query.repo, [name])[name])


def _file_name(query: Query, path: str) -> str:
    name = query.name(path)
    found = query.repo.root / name
    if found.is_dir() and not found.is_symlink():
        raise HandrailError("bad_path", f"'{path}' is a folder.", "Try `provenance tree-expand`.")
    return name


def file_state(query: Query, path: str) -> Facts:
    name = _file_name(query, path)
    entries = {layer: _entry(query, name, layer) for layer in LAYERS}
    changes = {
        f"{old}_to_{new}": _step(entries[old], entries[new]) for old, new in pairwise(LAYERS)
    }
    if not query.fork:
        changes["base_to_head"] = "unknown"
    description = ", ".join(
        f"{step.replace('_', ' ')} {change}" for step, change in changes.items()
    )
    layers = {
        layer: {"exists": bool(entry), "mode": entry and entry.mode, "object": entry and entry.blob}
        for layer, entry in entries.items()
    }
    return {
        "summary": f"{name}: {description}.",
        "path": name,
        "layers": layers,
        "changes": changes,
    }


def _step(old: git.TreeEntry | None, new: git.TreeEntry | None) -> str:
    """How a file changes from one layer to the next."""
    if not new:
        return "deleted" if old else "absent"
    if not old:
        return "added"
    if old == new:
        return "unchanged"
    return "mode changed" if old.blob == new.blob else "modified"


def stored_bytes(query: Query, name: str, layer: str = "worktree") -> bytes:
    """A file's bytes in one layer, as git sees them: a link holds the name of its target."""
    path = query.repo.root / name
    if layer == "worktree" and path.is_symlink():
        return os.fsencode(os.readlink(path))
    if layer == "worktree" and path.is_file():
        return path.read_bytes()
    entry = _entry(query, name, layer) if layer != "worktree" else None
    if entry and (data := git.read_blob(query.repo, entry.blob)) is not None:
        return data
    hint = "`provenance file-state` shows where it exists; `block-read` takes PATH:START-END."
    raise HandrailError("not_found", f"{name} is not a file in the {layer} layer.", hint)


def lines_in(data: bytes) -> list[str]:
    text = as_text(data).replace("\r\n", "\n")
    return text.removesuffix("\n").split("\n") if text else []


def content(query: Query, name: str, layer: str) -> bytes | None:
    """A file's text in one layer, in UTF-8, if agents may read it; None if it is binary."""
    if refusal := query.refusal(name):
        raise HandrailError("withheld", refusal)
    return as_utf8(stored_bytes(query, name, layer))


def read(query: Query, path: str, layer: str) -> Facts:
    state = file_state(query, path)
    text = content(query, state["path"], layer)
    return state | {
        "summary": f"{state['path']} in the {layer} layer{' is binary' if text is None else ''}.",
        "repo": {"head": query.head, "base": query.base},
        "layer": layer,
        "binary": text is None,
        "content": None
        if text is None
        else query.limit_text("content", text.decode(errors="replace")),
    }
