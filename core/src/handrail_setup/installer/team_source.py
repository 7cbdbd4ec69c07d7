"""Records in a project's policy where teammates can get Handrail."""

from __future__ import annotations

import re
from functools import partial
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit

from handrail import Context, lazy_pattern
from handrail.git import GitError
from handrail.hosts import Edit
from handrail.settings import POLICY_FILE
from handrail_setup.sources import source_of

OWNER = "install_from"
"""The name under which the edit is recorded, as it belongs to no single host."""
_REMOTE_URL = lazy_pattern(r"(?:(?:https?|ssh|git)://|\w[\w.-]*@[\w.-]+:)[\w@:/.+~%=-]+")


def own_git_url(context: Context) -> str | None:
    """The git URL that this installation came from, without credentials, if it has one."""
    source = source_of(distribution("handrail"))
    if source is None:
        return None
    if source.is_local:
        repo = context.repository_at(Path(source.location))
        if repo is None or not (repo.root / "install.py").is_file():
            return None
        try:
            url = repo.text("config", "--get", "remote.origin.url", ok=(0, 1))
        except GitError:
            return None
    elif source.location.startswith("git+"):
        parts = urlsplit(source.location.removeprefix("git+"))
        url = f"{parts.scheme}://{parts.netloc}{parts.path.partition('@')[0]}"
    else:
        return None
    url = re.sub(r"^(https?://)[^/]*@", r"\1", url)
    url = re.sub(r"^(\w+://[^/:@]*):[^/]*@", r"\1@", url)
    return url if _REMOTE_URL.fullmatch(url) else None


def policy_edit(context: Context, url: str | None) -> Edit:
    """The change that adds `install_from` to the project's policy."""
    return Edit(context.root / POLICY_FILE, partial(_add, url), partial(_remove, url))


def _add(url: str | None, text: str) -> str:
    import tomlkit

    document = tomlkit.parse(text.removeprefix("\ufeff") or "version = 1\n")
    document.setdefault("install_from", url)
    return tomlkit.dumps(document)


def _remove(url: str | None, text: str) -> str:
    import tomlkit

    document = tomlkit.parse(text.removeprefix("\ufeff"))
    if url is None or document.get("install_from") != url:
        return text
    del document["install_from"]
    return tomlkit.dumps(document)
