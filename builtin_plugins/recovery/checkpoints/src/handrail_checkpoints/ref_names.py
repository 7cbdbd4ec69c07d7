"""The names under which branches, tags and stashes are recorded and shown."""

from __future__ import annotations

from handrail_checkpoints.model import Kind, Version
from handrail_checkpoints.repositories import STASH

_SEPARATOR = ".git/"


def ref_name(folder: str, ref: str) -> str:
    """The name under which a ref is recorded, such as `lib/.git/refs/heads/main`."""
    return f"{folder}{_SEPARATOR}{ref}"


def split_ref_name(name: str) -> tuple[str, str]:
    """The repository's folder and the ref."""
    folder, _, ref = f"/{name}".partition(f"/{_SEPARATOR}")
    return folder and f"{folder[1:]}/", ref


def describe(version: Version) -> str:
    """A version's name for people: a path, or words such as `branch topic`."""
    if version.kind != Kind.REF:
        return version.name
    folder, ref = split_ref_name(version.name)
    if ref.startswith(STASH):
        words = f"stash {version.content[:8]}"
    elif ref == "HEAD":
        words = f"commit {version.content[:8]}"
    else:
        _, group, short = ref.split("/", 2)
        words = f"{'branch' if group == 'heads' else 'tag'} {short}"
    return f"{words} in {folder[:-1]}" if folder else words
