"""Common questions about a git repository, as functions over `handrail.git.Repository`.

Every function raises `GitError` if git fails or takes longer than `timeout` seconds. The default
timeout suits a hook; a command that may wait for a large repository passes `timeout=None`.
File names are relative to the repository's root and use `/`.
"""

from handrail_kit.git._changes import (
    FileChange,
    changed_files,
    changed_names,
    diff_text,
    parse_changes,
)
from handrail_kit.git._checkout import temporary_checkout
from handrail_kit.git._content import content_hash, hidden_edits, worktree_blobs, worktree_entries
from handrail_kit.git._files import (
    SUBMODULE_MODE,
    SYMLINK_MODE,
    IndexEntry,
    TreeEntry,
    ignored_files,
    index_entries,
    literal_pathspec,
    project_files,
    tracked_files,
    tree_entries,
    untracked_files,
)
from handrail_kit.git._history import (
    TRUNKS,
    base_branches,
    commit_id,
    default_branch,
    fork_point,
    is_ancestor,
    merge_base,
    operation_under_way,
    require_commit,
)
from handrail_kit.git._objects import (
    blob_sizes,
    empty_tree,
    hash_bytes,
    hash_files,
    read_blob,
    read_blobs,
)
from handrail_kit.git._recent import recent_blobs

__all__ = [
    "SUBMODULE_MODE",
    "SYMLINK_MODE",
    "TRUNKS",
    "FileChange",
    "IndexEntry",
    "TreeEntry",
    "base_branches",
    "blob_sizes",
    "changed_files",
    "changed_names",
    "commit_id",
    "content_hash",
    "default_branch",
    "diff_text",
    "empty_tree",
    "fork_point",
    "hash_bytes",
    "hash_files",
    "hidden_edits",
    "ignored_files",
    "index_entries",
    "is_ancestor",
    "literal_pathspec",
    "merge_base",
    "operation_under_way",
    "parse_changes",
    "project_files",
    "read_blob",
    "read_blobs",
    "recent_blobs",
    "require_commit",
    "temporary_checkout",
    "tracked_files",
    "tree_entries",
    "untracked_files",
    "worktree_blobs",
    "worktree_entries",
]
