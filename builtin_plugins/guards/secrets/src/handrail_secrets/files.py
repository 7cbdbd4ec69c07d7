"""Which files hold secrets: known by name, and let through only after a look at them."""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from handrail import Context, as_text, lazy_pattern
from handrail.git import GitError
from handrail_kit.globs import name_matches, path_matches
from handrail_secrets import detect, looks
from handrail_secrets.settings import Secrets

MOST_BYTES = 1 << 20
MOST_ENTRIES = 10_000
_COPY = r"(?:[._-](?:bak|backup|old|orig|copy|save|tmp|\d+)|~)?$"
_SECRET = lazy_pattern(
    r"""/(?:
        \.env(?:[._-][^/]*|\*)? | [^/]+\.env | env(?=[._-]\D) | \.dev\.vars | \.secrets?
      | [^/]*_(?:rsa|dsa|ed25519|ecdsa)(?:_sk)? | id_(?:rsa|dsa|ed25519|ecdsa)[^/]*
      | ssh_host_\w+_key
      | [^/]+\.(?:pem|key|p8|p12|pfx|pkcs12|ppk|jks|keystore|keypair|keyring|keychain(?:-db)?
            |kdbx?|psafe3|kwallet|agilekeychain|ovpn|keytab|bek|fve|tfstate)
      | \.?credentials(?:\.(?:json|toml|db|csv|ya?ml|tfrc\.json))?
      | (?<!workflows/)secrets?\.(?:json|ya?ml|toml)
      | client_secret[^/]*\.json | [^/]*service[-_]?account[^/]*\.json | token\.pickle
      | [._]netrc | \.git-credentials | \.pypirc | \.pgpass | \.my\.cnf | \.s3cfg | \.boto
      | \.vault-token | \.htpasswd | rclone\.conf | kubeconfig | \.kube/config
      | \.docker/config\.json | gh/hosts\.yml | huggingface/(?:token|stored_tokens)
      | (?:\.codex|opencode|cursor|containers|\.?composer)/auth\.json | oauth_creds\.json
      | github-copilot/(?:apps|hosts)\.json | opencode/mcp-auth\.json
      | \.azure/[^/]*(?:token|principal)[^/]*
      | gcloud/(?:access_tokens\.db|application_default_credentials\.json|legacy_credentials/.+)
      | \.ssh/(?!config|known_hosts|authorized_keys|allowed_signers)[^/]+
      | (?:\.aws/(?:sso|cli)/cache|\.gcp|\.gnupg/private-keys-v1\.d|\.password-store|run/secrets)/.+
      | \.(?:aws|kube|gnupg)/\* | \.gnupg/secring\.gpg | etc/g?shadow | proc/[^/]+/environ
    )"""
    + _COPY,
    re.VERBOSE | re.IGNORECASE,
)
_SOMETIMES = lazy_pattern(
    r"/(?:\.npmrc|\.yarnrc(?:\.yml)?|\.envrc|[^/]+\.(?:tfvars|asc|cscfg)|\.aws/config|\.m2/settings"
    r"\.xml|gradle\.properties|local\.settings\.json|\.?mcp\.json|\.copilot/config\.json)" + _COPY
)
_HARMLESS = (
    r"(?i)(^|[._-])(example|sample|template|tmpl|tpl)([._-]|$)|\.(defaults?|dist|schema)\b"
    r"|\.(pub|crt|enc|age)$"
)
_CODE = (".py", ".pyc", ".js", ".mjs", ".jsx", ".ts", ".tsx", ".rb", ".go", ".rs", ".java", ".md")
_PUBLIC = r"(?i)(^|[._-])(certs?|cacert|ca|chain|fullchain|pub|public|pubkey|csr|crl)([._-]|$)"
_SECRET_FOLDERS = (".ssh", ".aws", ".gnupg", ".kube", ".gcp", ".azure", ".password-store", "gcloud")
NOT_SEARCHED = {".git", "node_modules", "site-packages", "__pycache__", ".cache", "target"}
_SETTING = r"""\s*(?:export\s+|#\s*)?["']?([^\s="']+?)["']?\s*(?:=|:\s)\s*["']?(.*?)["']?,?\s*$"""


def may_be_secret(name: str) -> bool:
    """By its absolute name alone."""
    if name.endswith(_CODE):
        return False
    name = name.replace(os.sep, "/")
    return bool(_SECRET.search(name) or _SOMETIMES.search(name)) and not re.search(
        _HARMLESS, name.rpartition("/")[2]
    )


def setting(line: str) -> tuple[str, str] | None:
    """The name and value in a line such as `NAME=value`."""
    found = re.match(_SETTING, line[:1000])
    return (found[1], found[2]) if found else None


def content(path: Path) -> str | None:
    with suppress(OSError):
        if path.is_file() and not path.is_relative_to("/proc"):
            with path.open("rb") as file:
                return as_text(file.read(MOST_BYTES))
    return None


def _has_secrets(text: str) -> bool:
    pairs = filter(None, map(setting, text.splitlines()))
    return bool(detect.find(text.encode(), eager=True)) or any(
        value and looks.is_secret_name(name) and not looks.is_reference(value)
        for name, value in pairs
    )


def _answers(_: Context) -> dict[tuple[Path, str], bool]:
    return {}


def _git_says(path: Path, context: Context, question: str) -> bool:
    answers, repo = context.once(_answers), context.repository_at(path.parent)
    if repo and (path, question) not in answers:
        with suppress(GitError):
            answers[path, question] = bool(repo.run(question, "--", str(path), ok=(0, 1, 128)))
    return answers.get((path, question), False)


def is_tracked(path: Path, context: Context) -> bool:
    return _git_says(path, context, "ls-files")


def is_shareable(path: Path) -> bool:
    """Whether it is one of the env files that frameworks commit, and holds no secret."""
    text = content(path) if re.fullmatch(r"\.env\.(?!.*local)\w+", path.name) else None
    return text is not None and not _has_secrets(text)


def is_ignored(path: Path, context: Context) -> bool:
    """Whether git ignores it, or will once this call has changed a `.gitignore` above it."""
    return _git_says(path, context, "check-ignore") or newly_ignored(path, context)


def newly_ignored(path: Path, context: Context) -> bool:
    return any(
        name_matches(path.relative_to(change.path.parent).as_posix(), [t for _, t in change.added])
        for change in context.changes
        if change.path.name == ".gitignore" and path.is_relative_to(change.path.parent)
    )


def is_secret(path: Path, context: Context, spelled: str = "") -> bool:
    """A symlink counts under both of its names."""
    settings, name = context.settings(Secrets), path.as_posix()
    if settings.secret_paths and path_matches(path, settings.secret_paths, context):
        return True
    if not may_be_secret(name) and not (spelled and may_be_secret(name := f"/{spelled}")):
        return False
    if os.path.isdir(path) or path_matches(path, settings.allow_paths, context):
        return False
    text = content(path)
    if not _SECRET.search(name):
        return path == context.home / ".npmrc" or (text is not None and _has_secrets(text))
    if text is None:
        return not (path.suffix in (".pem", ".key") and re.search(_PUBLIC, path.stem))
    return not _is_harmless(path, text, context)


def _is_harmless(path: Path, text: str, context: Context) -> bool:
    """Empty, public, a fresh copy of its template, or shared through git without a secret."""
    if not text.strip() or ("-----BEGIN " in text[:2000] and path.suffix in (".pem", ".key")):
        return "PRIVATE KEY" not in text and "Static key" not in text
    templates = (path.with_name(f".env.{kind}") for kind in ("example", "sample", "template"))
    if text in map(content, templates):
        return not detect.find(text.encode())
    return not (_has_secrets(text) or "\0" in text or "=" not in text.replace(":", "=")) and (
        path.suffix in (".yaml", ".yml") or is_tracked(path, context)
    )


def is_secret_folder(path: Path) -> bool:
    return path.name in _SECRET_FOLDERS


def is_store(path: Path, context: Context) -> bool:
    """Whether credentials belong there: a secret file that no commit will take."""
    named = may_be_secret(path.as_posix()) or path_matches(
        path, context.settings(Secrets).secret_paths, context
    )
    return named and (not context.repository_at(path.parent) or is_ignored(path, context))


def secrets_under(folder: Path, context: Context, enters: Callable[[str], bool]) -> Iterator[Path]:
    """Files that may be secret, nearest first, among the first entries of a tree."""
    more = context.settings(Secrets).secret_paths
    folders, seen = deque([str(folder)]), 0
    while folders and seen < MOST_ENTRIES:
        with suppress(OSError), os.scandir(folders.popleft()) as entries:
            for entry in entries:
                seen += 1
                if not entry.is_dir(follow_symlinks=False):
                    named = may_be_secret(entry.path)
                    if named or (more and path_matches(Path(entry.path), more, context)):
                        yield Path(entry.path)
                elif entry.name not in NOT_SEARCHED and enters(entry.name):
                    folders.append(entry.path)
