"""What changed: in a commit, a file, a patch or a tree."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict

from handrail import HandrailError, as_utf8
from handrail.cli import counted
from handrail_provenance import gitdata
from handrail_provenance.inquiry import Facts, Inquiry
from handrail_provenance.layers import repo_state

SCOPES = ("branch", "working_tree", "staged")
LARGEST_COUNTED = 16 << 20
BINARY_PROBE = 8000  # As in git, whose counts these stand beside.


def parent_of(inquiry: Inquiry, commit: Facts) -> str:
    return str(commit["parents"][0] if commit["parents"] else gitdata.empty_tree(inquiry))


def commit_materialize(inquiry: Inquiry, commit: str, include_patch: bool) -> Facts:
    id_ = inquiry.commit_id(commit)
    facts = gitdata.shown(inquiry, gitdata.log(inquiry, "-n1", id_, "--")[0][0])
    if id_ in inquiry.shallow:
        inquiry.warnings.append("Its parent is missing, so every file shows as added.")
    before = parent_of(inquiry, facts)
    files = gitdata.changed_files(inquiry, before, id_)
    listed = inquiry.cut("files", files)
    message = inquiry.git("log", "-n1", "--format=%B", "--encoding=UTF-8", id_, "--").strip()
    return {
        "summary": f"{id_[:12]} by {facts['author']} changes {counted(len(files), 'file')}.",
        **facts,
        "message": inquiry.clip("message", message),
        "stats": gitdata.totals(files),
        "files": listed,
        "patch": gitdata.patch_of(inquiry, "patch", listed, before, id_) if include_patch else None,
    }


def commit_expand(inquiry: Inquiry, commit: str, include_patch: bool) -> Facts:
    return commit_materialize(inquiry, commit, include_patch) | {"repo": repo_state(inquiry)}


def _new_file(inquiry: Inquiry, name: str) -> Facts:
    path = inquiry.repo.root / name
    small = not path.is_symlink() and path.is_file() and path.stat().st_size <= LARGEST_COUNTED
    data = path.read_bytes() if small else b"\0"
    binary = b"\0" in data[:BINARY_PROBE]
    added = 0 if binary else data.count(b"\n") + (data[-1:] not in (b"", b"\n"))
    counts = {"added": added, "deleted": 0, "binary": binary, "old_path": None}
    return {"path": name, "status": "untracked", **counts}


def diff_expand(inquiry: Inquiry, path: str, include_patch: bool) -> Facts:
    name = inquiry.name(path)
    if name.endswith((".diff", ".patch")) and (inquiry.repo.root / name).is_file():
        return _patch_file(inquiry, name, include_patch)
    layers: dict[str, tuple[str, ...]] = {"staged": ("--cached",), "unstaged": ()}
    layers = ({"branch": (inquiry.fork, "HEAD")} if inquiry.fork else {}) | layers
    summaries, others = [], []
    for layer, revisions in layers.items():
        for file in gitdata.changed_files(inquiry, *revisions):
            if name in gitdata.names_of(file):
                summaries.append(_change(inquiry, layer, file, revisions, include_patch))
            else:
                others.append(file["path"])
    new = gitdata.untracked(inquiry, posixpath.dirname(name) or ".")
    if name in new:
        summaries.append({"layer": "untracked", **_new_file(inquiry, name)})
    elif not summaries and not (inquiry.repo.root / name).is_file():
        hint = "For a folder, try `provenance tree-expand`."
        raise HandrailError("not_found", f"{name} is no file, and no change names it.", hint)
    folder = posixpath.dirname(name)
    nearby = sorted(
        {other for other in others + new if posixpath.dirname(other) == folder} - {name}
    )
    where = ", ".join(summary["layer"] for summary in summaries)
    return {
        "summary": f"{name} {f'has changes: {where}' if where else 'is unchanged'}.",
        "changes": summaries,
        "nearby_files": inquiry.cut("nearby_files", nearby),
    }


def _change(
    inquiry: Inquiry, layer: str, file: Facts, revisions: tuple[str, ...], include_patch: bool
) -> Facts:
    ranges = gitdata.hunks(gitdata.bare_patch(inquiry, gitdata.names_of(file), *revisions))
    change = {"layer": layer, **file, "hunks": inquiry.cut(f"{layer} hunks", ranges)}
    if include_patch:
        change["patch"] = gitdata.patch_of(inquiry, f"{layer} patch", [file], *revisions)
    return change


def _patch_file(inquiry: Inquiry, name: str, include_patch: bool) -> Facts:
    path = inquiry.repo.root / inquiry.name(str(inquiry.context.resolve(inquiry.repo.root / name)))
    data = (as_utf8(path.read_bytes()) or b"").replace(b"\r\n", b"\n")
    try:
        files = list(gitdata.numstat(inquiry.git("apply", "--numstat", "-z", stdin=data)))
    except HandrailError as error:
        raise HandrailError("bad_patch", f"{name} is no patch that git can read.") from error
    text = data.decode("utf-8", "surrogateescape")
    opener = "^(?=diff --git )" if re.search("(?m)^diff --git ", text) else r"^(?=--- .*\n\+\+\+ )"
    parts = re.split(opener, text, flags=re.MULTILINE)[1:]
    summaries = []
    for file, part in inquiry.cut("changes", list(zip(files, parts, strict=False))):
        ranges = inquiry.cut(f"{file['path']} hunks", gitdata.hunks(part))
        ends = {"\n+++ /dev/null": "deleted", "--- /dev/null": "added", "\nrename to ": "renamed"}
        status = next((word for mark, word in ends.items() if mark in part), "modified")
        summaries.append({"layer": "patch", **file, "status": status, "hunks": ranges})
        if include_patch and inquiry.readable([name, file["path"]]) == [name, file["path"]]:
            summaries[-1]["patch"] = inquiry.clip(f"{file['path']} patch", part, margin=1)
    return {"summary": f"{name} changes {counted(len(files), 'file')}.", "changes": summaries}


def files_in_scope(inquiry: Inquiry, scope: str, name: str) -> list[Facts]:
    if scope == "staged":
        return gitdata.changed_files(inquiry, "--cached", path=name)
    if scope == "branch":
        return (
            gitdata.changed_files(inquiry, inquiry.fork, "HEAD", path=name) if inquiry.fork else []
        )
    tracked = gitdata.changed_files(inquiry, inquiry.head or gitdata.empty_tree(inquiry), path=name)
    return tracked + [_new_file(inquiry, new) for new in gitdata.untracked(inquiry, name)]


def area_of(name: str, depth: int) -> str:
    return "/".join(name.split("/")[:-1][:depth]) or "."


def _churn(counts: Facts) -> int:
    return int(counts["added"] + counts["deleted"])


def tree_expand(inquiry: Inquiry, path: str, scope: str, max_depth: int) -> Facts:
    name = inquiry.name(path)
    files = files_in_scope(inquiry, scope, name)
    if not files and not (inquiry.repo.root / name).exists():
        raise HandrailError("not_found", f"{name} does not exist, and no change names it.")
    depth = max_depth + (0 if name == "." else name.count("/") + 1)
    grouped = defaultdict(list)
    for file in files:
        grouped[area_of(file["path"], depth)].append(file)
    areas = [{"area": area, **gitdata.totals(members)} for area, members in grouped.items()]
    stats = gitdata.totals(files)
    lines = f"+{stats['added']} -{stats['deleted']}"
    only = () if name == "." else (name,)
    return {
        "summary": f"{name} ({scope}): {counted(len(files), 'file')}, {lines}.",
        "base": inquiry.base,
        "stats": stats,
        "areas": inquiry.cut("areas", sorted(areas, key=_churn, reverse=True)),
        "files": inquiry.cut("files", sorted(files, key=_churn, reverse=True)),
        "commits": gitdata.branch_commits(inquiry, *only),
    }


def worktree_overview(inquiry: Inquiry, scope: str) -> Facts:
    tree = tree_expand(inquiry, str(inquiry.repo.root), scope, 2)
    return {"focus_areas": tree.pop("areas"), **tree, "repo": repo_state(inquiry)}
