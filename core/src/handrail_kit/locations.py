"""Questions about where a request or a path is."""

from pathlib import Path

from handrail import Context, HandrailError
from handrail.git import Repository
from handrail_kit.paths import temp_folders

__all__ = ["is_temporary", "project_roots", "require_repo"]


def require_repo(context: Context) -> Repository:
    """Return `context.repo`, or raise the standard error for a command that needs git."""
    if context.repo is None:
        hint = "Run `git init`, or name one with --cwd."
        raise HandrailError("not_a_repository", f"{context.cwd} is not in a git repository.", hint)
    return context.repo


def project_roots(context: Context) -> list[Path]:
    """Return the roots of all worktrees of the project, or its one root outside git."""
    return context.repo.worktrees if context.repo else [context.root]


def is_temporary(context: Context, path: Path) -> bool:
    """Return whether a real path is in a temp folder, and not in a project or home inside one."""
    own_folders = [context.home, *project_roots(context)]
    for temp in map(Path, temp_folders(context.env)):
        if temp in (context.home, temp.parent) or temp not in path.parents:
            continue
        if not any(path.is_relative_to(own) and temp in own.parents for own in own_folders):
            return True
    return False
