"""`handrail rules add`, `update` and `remove`.

A pack from git is copied into the project, so teammates install nothing and hooks stay offline.
"""

from __future__ import annotations

import re
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import click

from handrail import Context, HandrailError
from handrail.cli import Invocation, Result, counted, printable
from handrail.git import GitError, Repository
from handrail.state import config_dir, write_atomic
from handrail_kit.git import read_blob
from handrail_rules.discovery import rule_index
from handrail_rules.examples import verify
from handrail_rules.lock import (
    NAME,
    PROJECT_LOCK,
    USER_LOCK,
    Pin,
    read_lock,
    vendored_file,
    write_lock,
)
from handrail_rules.model import PackFile
from handrail_rules.packs import RULE_TABLE, content_hash, parse

FETCH_SECONDS = 120
_for_user = click.option("--user", is_flag=True, help="Apply to all your projects.")


def _lock(invocation: Invocation, user: bool) -> Path:
    return config_dir() / USER_LOCK if user else invocation.context.root / PROJECT_LOCK


def _fetch(invocation: Invocation, url: str, ref: str, path: str | None) -> tuple[Pin, bytes]:
    context = invocation.context
    if re.match(r"https?://[^/]*@|\w+://[^/]*:[^/]*@", url):
        message = "The address holds credentials, which would end up in the lock file."
        raise HandrailError("usage", message, "Use a git credential helper or SSH instead.")
    local = ":" not in url.partition("/")[0] or Path(url).is_absolute()
    if not local and not url.startswith("file://"):
        invocation.require_network()
    env = {name: value for name, value in context.env.items() if _is_passed_to_git(name)}
    env["GIT_ALLOW_PROTOCOL"] = "file:git:http:https:ssh"
    with TemporaryDirectory(prefix="handrail-") as folder:
        repo = Repository(Path(folder), Path(folder, ".git"))
        repo.run("init", "-q", "--template=")
        source = str(context.root / url) if local else url
        try:
            repo.run("fetch", "-q", "--depth=1", "--", source, ref, env=env, timeout=FETCH_SECONDS)
        except GitError as error:
            hint = "Check the address and the ref: a branch, a tag or a whole commit id."
            raise HandrailError("fetch_failed", error.message.splitlines()[0], hint) from error
        commit = repo.text("rev-parse", "FETCH_HEAD^{commit}")
        path = path or _only_pack(repo, commit)
        content = read_blob(repo, f"{commit}:{path}", timeout=None)
        if content is None:
            raise HandrailError("no_pack", f"{url} has no file {path} at {ref}.")
    return Pin(url, ref, path, commit, content_hash(content)), content


def _is_passed_to_git(name: str) -> bool:
    """Of git's own variables, only those that say how to connect and log in are kept."""
    return not name.startswith("GIT_") or bool(re.search("SSH|SSL|ASKPASS|CONFIG_GLOBAL", name))


def _only_pack(repo: Repository, commit: str) -> str:
    own = ("*.toml", ":!*.handrail/*")  # Leave out packs that it copied from elsewhere.
    listed = repo.text("grep", "-lzE", RULE_TABLE, commit, "--", *own, ok=(0, 1))
    names = [name.partition(":")[2] for name in listed.split("\0") if name]
    if len(names) != 1:
        found = f"several packs: {', '.join(names)}" if names else "no TOML file with a [[rule]]"
        raise HandrailError("no_pack", f"The repository has {found}.", "Name one with --path.")
    return names[0]


def _accept(pack: PackFile, pin: Pin, file: Path, context: Context) -> None:
    holders = {name: entry.pack for name, entry in rule_index(context).by_id.items()}
    faults = [
        f"the id '{rule.id}' is taken by the pack '{other.name}'"
        for rule in pack.rule
        if (other := holders.get(rule.id))
        if other.path != file and other.compiled.get("hash") != pin.sha256
    ]
    faults += [f"{r.id} names Semgrep files, which are not copied" for r in pack.rule if r.semgrep]
    if faults := faults or list(verify(pack, file, context).failures):
        message = f"The pack '{file.stem}' is refused: {'; '.join(faults[:5])}."
        raise HandrailError("pack_refused", message, "Nothing was changed.")


def _store(lock: Path, fetched: dict[str, tuple[Pin, bytes]]) -> None:
    pins = read_lock(lock)
    lock.parent.mkdir(parents=True, exist_ok=True)
    for name, (pin, content) in fetched.items():
        write_atomic(vendored_file(lock, name), content)
        pins[name] = pin
        write_lock(lock, pins)


def _is_edited(file: Path, *pins: Pin) -> bool:
    """Whether the file matches none of the pins. An interrupted update leaves the newer one."""
    return file.is_file() and content_hash(file.read_bytes()) not in {pin.sha256 for pin in pins}


def _chosen(lock: Path, names: tuple[str, ...]) -> dict[str, Pin]:
    pins = read_lock(lock)
    for name in set(names) - pins.keys():
        hint = f"Packs from git: {', '.join(pins) or 'none'}."
        raise HandrailError("unknown_pack", f"There is no pack '{name}' in {lock}.", hint)
    return {name: pins[name] for name in names or pins}


@click.command()
@click.argument("url")
@click.option("--ref", default="HEAD", help="A branch, a tag or a whole commit id.")
@click.option("--path", help="The pack's file, if the repository has several.")
@click.option("--name", help="The name to store the pack under.")
@_for_user
@click.pass_obj
def add(
    invocation: Invocation, url: str, ref: str, path: str | None, name: str | None, user: bool
) -> Result:
    """Copy a pack from the git repository at URL, if its examples hold, and lock it."""
    context, lock = invocation.context, _lock(invocation, user)
    if context.resolve(url).exists() and (user or context.cwd != context.root):
        url = str(context.resolve(url))
    pin, content = _fetch(invocation, url, ref, path)
    pack = parse(content, pin.path)
    name = name or pack.name or PurePosixPath(url).stem
    if not re.fullmatch(NAME, name):
        raise HandrailError("usage", f"'{name}' cannot name a pack.", "Choose one with --name.")
    file = vendored_file(lock, name)
    if name in read_lock(lock) or _is_edited(file, pin):
        hint = f"Run `handrail rules update {name}`, or choose another --name."
        raise HandrailError("exists", f"There is already a pack '{name}'.", hint)
    _accept(pack, pin, file, context)
    _store(lock, {name: (pin, content)})
    text = f"Added {name} at {pin.commit[:12]}, with {counted(len(pack.rule), 'rule')}."
    commit = "" if user else f" Commit {context.name(lock.parent)}."
    return Result({"name": name, "file": file, **pin._asdict()}, text + commit)


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--ref", help="Follow this branch, tag or commit from now on.")
@click.option("--force", is_flag=True, help="Replace a copy that was edited here.")
@_for_user
@click.pass_obj
def update(
    invocation: Invocation, names: tuple[str, ...], ref: str | None, force: bool, user: bool
) -> Result:
    """Fetch packs again. If the examples of one fail, all stay as they are."""
    lock, fetched = _lock(invocation, user), {}
    old = _chosen(lock, names)
    for name, pin in old.items():
        file = vendored_file(lock, name)
        new, content = fetched[name] = _fetch(invocation, pin.url, ref or pin.ref, pin.path)
        if not force and _is_edited(file, pin, new):
            raise HandrailError("pack_changed", f"{file} was edited.", "Replace it with --force.")
        _accept(parse(content, pin.path), new, file, invocation.context)
    _store(lock, fetched)
    moves = [{"name": n, "from": old[n].commit, "to": p.commit} for n, (p, _) in fetched.items()]
    lines = []
    for move in moves:
        state = "up to date" if move["from"] == move["to"] else f"now at {move['to'][:12]}"
        lines.append(f"{move['name']}: {state}")
    return Result({"packs": moves}, "\n".join(map(printable, lines)) or "No packs are from git.")


@click.command()
@click.argument("name")
@_for_user
@click.pass_obj
def remove(invocation: Invocation, name: str, user: bool) -> Result:
    """Remove a pack that was copied from git."""
    lock = _lock(invocation, user)
    _chosen(lock, (name,))
    write_lock(lock, {other: pin for other, pin in read_lock(lock).items() if other != name})
    vendored_file(lock, name).unlink(missing_ok=True)
    return Result({"name": name}, f"Removed {name}.")
