"""What changed: in a commit, a file, a patch or a tree."""

from __future__ import annotations

import io
import posixpath
import re
from collections import defaultdict

from handrail import HandrailError, as_utf8
from handrail.cli import counted
from handrail_kit.diffs import hunk_ranges
from handrail_kit.git import empty_tree
from handrail_provenance import gitdata
from handrail_provenance.gitdata import Compared
from handrail_provenance.layers import repo_state
from handrail_provenance.query import Facts, Query

SCOPES = ("branch", "working_tree", "staged")
MAX_COUNTED_BYTES = 16 << 20
BINARY_PROBE = 8000  # Git looks at as many bytes to decide that a file is binary.


def parent_of(query: Query, commit: Facts) -> str:
    return str(commit["parents"][0] if commit["parents"] else empty_tree(query.repo))


def commit_materialize(query: Query, commit: str, include_patch: bool) -> Facts:
    id_ = query.commit_id(commit)
    facts = gitdata.for_output(query, gitdata.log(query, "-n1", id_, "--")[0][0])
    if id_ in query.shallow:
        query.warnings.append("Its parent is missing, so every file shows as added.")
    compared = Compared((parent_of(query, facts), id_))
    files = gitdata.changed_files(query, compared)
    listed = query.limit_rows("files", files)
    message = query.git("log", "-n1", "--format=%B", "--encoding=UTF-8", id_, "--").strip()
    return {
        "summary": f"{id_[:12]} by {facts['author']} changes {counted(len(files), 'file')}.",
        **facts,
        "message": query.limit_text("message", message),
        "stats": gitdata.totals(files),
        "files": listed,
        "patch": gitdata.patch_of(query, "patch", listed, compared) if include_patch else None,
    }


def commit_expand(query: Query, commit: str, include_patch: bool) -> Facts:
    return commit_materialize(query, commit, include_patch) | {"repo": repo_state(query)}


def _new_file(query: Query, name: str) -> Facts:
    path = query.repo.root / name
    small = not path.is_symlink() and path.is_file() and path.stat().st_size <= MAX_COUNTED_BYTES
    data = path.read_bytes() if small else b"\0"
    binary = b"\0" in data[:BINARY_PROBE]
    added = 0 if binary else len(io.BytesIO(data).readlines())
    counts = {"added": added, "deleted": 0, "binary": binary, "old_path": None}
    return {"path": name, "status": "untracked", **counts}


def diff_expand(query: Query, path: str, include_patch: bool) -> Facts:
    name = query.name(path)
    if name.endswith((".diff", ".patch")) and (query.repo.root / name).is_file():
        return _patch_file(query, name, include_patch)
    layers = {"branch": Compared((query.fork, "HEAD"))} if query.fork else {}
    layers |= {"staged": Compared(staged=True), "unstaged": Compared()}
    summaries, others = [], []
    for layer, compared in layers.items():
        for file in gitdata.changed_files(query, compared):
            if name in gitdata.names_of(file):
                summaries.append(_change(query, layer, file, compared, include_patch))
            else:
                others.append(file["path"])
    new = gitdata.untracked(query, posixpath.dirname(name) or ".")
    if name in new:
        summaries.append({"layer": "untracked", **_new_file(query, name)})
    elif not summaries and not (query.repo.root / name).is_file():
        hint = "For a folder, try `provenance tree-expand`."
        raise HandrailError("not_found", f"{name} is not a file, and no change names it.", hint)
    folder = posixpath.dirname(name)
    nearby = sorted(
        {other for other in others + new if posixpath.dirname(other) == folder} - {name}
    )
    where = ", ".join(summary["layer"] for summary in summaries)
    return {
        "summary": f"{name} {f'has changes: {where}' if where else 'is unchanged'}.",
        "changes": summaries,
        "nearby_files": query.limit_rows("nearby_files", nearby),
    }


def _change(
    query: Query, layer: str, file: Facts, compared: Compared, include_patch: bool
) -> Facts:
    ranges = hunk_ranges(gitdata.unmasked_patch(query, gitdata.names_of(file), compared))
    change = {"layer": layer, **file, "hunks": query.limit_rows(f"{layer} hunks", ranges)}
    if include_patch:
        change["patch"] = gitdata.patch_of(query, f"{layer} patch", [file], compared)
    return change


def _patch_file(query: Query, name: str, include_patch: bool) -> Facts:
    path = query.repo.root / query.name(str(query.context.resolve(query.repo.root / name)))
    data = (as_utf8(path.read_bytes()) or b"").replace(b"\r\n", b"\n")
    try:
        files = gitdata.numstat(query.git("apply", "--numstat", "-z", stdin=data))
    except HandrailError as error:
        raise HandrailError("bad_patch", f"{name} is not a patch that git can read.") from error
    text = data.decode("utf-8", "surrogateescape")
    opener = "^(?=diff --git )" if re.search("(?m)^diff --git ", text) else r"^(?=--- .*\n\+\+\+ )"
    parts = re.split(opener, text, flags=re.MULTILINE)[1:]
    summaries = []
    for file, part in query.limit_rows("changes", list(zip(files, parts, strict=False))):
        ranges = query.limit_rows(f"{file['path']} hunks", hunk_ranges(part))
        marks = {"\n+++ /dev/null": "deleted", "--- /dev/null": "added", "\nrename to ": "renamed"}
        status = next((word for mark, word in marks.items() if mark in part), "modified")
        summaries.append({"layer": "patch", **file, "status": status, "hunks": ranges})
        if include_patch and query.readable([name, file["path"]]) == [name, file["path"]]:
            summaries[-1]["patch"] = query.limit_text(f"{file['path']} patch", part, margin=1)
    return {"summary": f"{name} changes {counted(len(files), 'file')}.", "changes": summaries}


def files_in_scope(query: Query, scope: str, name: str) -> list[Facts]:
    if scope == "staged":
        return gitdata.changed_files(query, Compared(staged=True), name)
    if scope == "branch":
        return (
            gitdata.changed_files(query, Compared((query.fork, "HEAD")), name) if query.fork else []
        )
    tracked = gitdata.changed_files(query, Compared((query.head or empty_tree(query.repo),)), name)
    return tracked + [_new_file(query, new) for new in gitdata.untracked(query, name)]


def area_of(name: str, depth: int) -> str:
    """The folder that holds a file, cut off after `depth` levels."""
    return "/".join(name.split("/")[:-1][:depth]) or "."


def _churn(counts: Facts) -> int:
    return int(counts["added"] + counts["deleted"])


def tree_expand(query: Query, path: str, scope: str, max_depth: int) -> Facts:
    name = query.name(path)
    files = files_in_scope(query, scope, name)
    if not files and not (query.repo.root / name).exists():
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
        "base": query.base,
        "stats": stats,
        "areas": query.limit_rows("areas", sorted(areas, key=_churn, reverse=True)),
        "files": query.limit_rows("files", sorted(files, key=_churn, reverse=True)),
        "commits": gitdata.branch_commits(query, *only),
    }


def worktree_overview(query: Query, scope: str) -> Facts:
    tree = tree_expand(query, str(query.repo.root), scope, 2)
    return {"focus_areas": tree.pop("areas"), **tree, "repo": repo_state(query)}
