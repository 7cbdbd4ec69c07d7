"""The repository and its files, layer by layer: base, head, index and worktree."""

from __future__ import annotations

import os
from itertools import pairwise

from handrail import HandrailError, as_text, as_utf8
from handrail_provenance.inquiry import Facts, Inquiry

LAYERS = ("base", "head", "index", "worktree")


def repo_state(inquiry: Inquiry) -> Facts:
    status = inquiry.repo.status
    inquiry.sources.append("git status")
    tracked = [entry for entry in status.entries if entry.staged not in "?!U"]
    groups = {
        "staged": [entry.name for entry in tracked if entry.staged != "."],
        "unstaged": [entry.name for entry in tracked if entry.unstaged != "."],
        "untracked": [entry.name for entry in status.entries if entry.staged == "?"],
        "conflicted": [entry.name for entry in status.entries if entry.staged == "U"],
    }
    behind = ahead = None
    if status.head and inquiry.base:
        span = f"{inquiry.commit_id(inquiry.base)}...HEAD"
        behind, ahead = map(int, inquiry.git("rev-list", "--left-right", "--count", span).split())
    trunks = {name.removeprefix("origin/") for name in inquiry.repo.bases}
    guessed = not inquiry.asked_base and {"main", "master"} <= trunks
    doubts = {
        "HEAD is detached.": not status.branch,
        "There is no commit yet.": not status.head,
        f"A {inquiry.repo.operation} is under way.": inquiry.repo.operation,
        "Both main and master exist; --base chooses.": guessed,
    }
    counts = ", ".join(f"{len(names)} {key}" for key, names in groups.items() if names)
    return {
        "summary": f"On {status.branch or 'a detached HEAD'}: {counts or 'clean'}.",
        "branch": status.branch,
        "head": status.head,
        "base": inquiry.base,
        "ahead": ahead,
        "behind": behind,
        "shallow": bool(inquiry.shallow),
        "ambiguity": [doubt for doubt, holds in doubts.items() if holds],
    } | {key: inquiry.cut(key, names) for key, names in groups.items()}


def _entry(inquiry: Inquiry, name: str, layer: str) -> tuple[str, str] | None:
    """A file's mode and object id in one layer."""
    if layer == "worktree":
        return _worktree_entry(inquiry, name)
    if layer == "index":
        listed, id_at = inquiry.git("ls-files", "-z", "--stage", "--", name), 1
    elif revision := ("HEAD" if layer == "head" else inquiry.fork):
        listed, id_at = inquiry.git("ls-tree", "-z", revision, "--", name, ok=(0, 128)), 2
    else:
        return None
    rows = (line.split("\t", 1) for line in listed.split("\0")[:-1])
    found = [fields.split() for fields, listed_name in rows if listed_name == name]
    if len(found) > 1:
        inquiry.warnings.append(f"{name} has a conflict; the index layer shows this branch's side.")
        found = [fields for fields in found if fields[2] == "2"]
    return (found[0][0], found[0][id_at]) if found else None


def _worktree_entry(inquiry: Inquiry, name: str) -> tuple[str, str] | None:
    path = inquiry.repo.root / name
    if path.is_symlink():
        return "120000", inquiry.git("hash-object", "--stdin", stdin=stored(inquiry, name)).strip()
    if not path.is_file():
        return None
    mode = "100755" if path.stat().st_mode & 0o100 else "100644"
    return mode, inquiry.git("hash-object", "--", name).strip()


def _file_name(inquiry: Inquiry, path: str) -> str:
    name = inquiry.name(path)
    found = inquiry.repo.root / name
    if found.is_dir() and not found.is_symlink():
        raise HandrailError("bad_path", f"'{path}' is a folder.", "Try `provenance tree-expand`.")
    return name


def file_state(inquiry: Inquiry, path: str) -> Facts:
    name = _file_name(inquiry, path)
    entries = {layer: _entry(inquiry, name, layer) for layer in LAYERS}
    changes = {
        f"{old}_to_{new}": _step(entries[old], entries[new]) for old, new in pairwise(LAYERS)
    }
    if not inquiry.fork:
        changes["base_to_head"] = "unknown"
    told = ", ".join(f"{step.replace('_', ' ')} {change}" for step, change in changes.items())
    layers = {
        layer: {"exists": bool(entry), "mode": entry and entry[0], "object": entry and entry[1]}
        for layer, entry in entries.items()
    }
    return {"summary": f"{name}: {told}.", "path": name, "layers": layers, "changes": changes}


def _step(old: tuple[str, str] | None, new: tuple[str, str] | None) -> str:
    if old and new:
        return "unchanged" if old == new else "mode changed" if old[1] == new[1] else "modified"
    return "deleted" if old else "added" if new else "absent"


def stored(inquiry: Inquiry, name: str, layer: str = "worktree") -> bytes:
    """A file's bytes in one layer, as git sees them: a link holds the name of its target."""
    path = inquiry.repo.root / name
    if layer == "worktree" and path.is_symlink():
        return os.fsencode(os.readlink(path))
    if layer == "worktree" and path.is_file():
        return path.read_bytes()
    if layer != "worktree" and (entry := _entry(inquiry, name, layer)):
        return inquiry.git_bytes("cat-file", "blob", entry[1])
    hint = "`provenance file-state` shows where it exists; `block-read` takes PATH:START-END."
    raise HandrailError("not_found", f"{name} is no file in the {layer} layer.", hint)


def lines_in(data: bytes) -> list[str]:
    text = as_text(data).replace("\r\n", "\n")
    return text.removesuffix("\n").split("\n") if text else []


def content(inquiry: Inquiry, name: str, layer: str) -> bytes | None:
    """A file's text in one layer, in UTF-8, if agents may read it; None if it is binary."""
    if refusal := inquiry.refusal(name):
        raise HandrailError("withheld", refusal)
    return as_utf8(stored(inquiry, name, layer))


def read(inquiry: Inquiry, path: str, layer: str) -> Facts:
    state = file_state(inquiry, path)
    text = content(inquiry, state["path"], layer)
    return state | {
        "summary": f"{state['path']} in the {layer} layer{' is binary' if text is None else ''}.",
        "repo": {"head": inquiry.head, "base": inquiry.base},
        "layer": layer,
        "binary": text is None,
        "content": None if text is None else inquiry.clip("content", text.decode(errors="replace")),
    }
