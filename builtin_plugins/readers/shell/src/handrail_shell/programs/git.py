"""Readers for git's aliases, and for the subcommands that have simple effects on files."""

from __future__ import annotations

import os
import posixpath
from contextlib import suppress
from functools import cache, partial

from handrail import Unknown
from handrail.git import GitError, Repository
from handrail_kit.observing import forbid_reuse
from handrail_kit.paths import portable
from handrail_shell.call import Call
from handrail_shell.limits import MATCHES
from handrail_shell.recorder import with_fresh_name
from handrail_shell.state import UncertainCwd
from handrail_shell.values import Chosen, join, split_quoted, unknown_paths_in, unresolved

_LISTING = {
    *("-z", "-o", "-m", "-d", "-c", "-i", "--", "--others", "--modified", "--deleted", "--cached"),
    *("--ignored", "--exclude-standard", "--directory", "--staged", "--name-only", "--diff-filter"),
}


def _repository(call: Call) -> Repository | None:
    forbid_reuse(call.shell.context)
    folder = None if call.state.remote else call.path(call.cwd)
    return call.shell.context.repository_at(folder) if folder else None


def alias(call: Call) -> None:
    """A subcommand that the table does not list, and that may be an alias."""
    if not call.operands:
        return
    name, before = call.operands[0], call.argv[: len(call.argv) - len(call.rest) - 1]
    if isinstance(name, Unknown):
        call.record_run()
        call.opaque("the git subcommand is computed")
        return
    meaning = (
        "" if call.io.wrappers.count("git") > 8 else _alias_value(call, f"alias.{name}".lower())
    )
    if meaning.startswith("!"):
        repo = _repository(call)
        call.record_run()
        call.move_to(portable(repo.root) if repo else ".")
        call.shell_out(f'{meaning[1:]} "$@"', call.child(call.rest))
    elif meaning and (words := split_quoted(meaning)) is None:
        call.record_run()
        call.opaque("git's aliases cannot be read")
    elif meaning and words:
        call.execute([*before, *words, *call.rest], call.env, state=call.state)


def _alias_value(call: Call, key: str) -> str:
    env = {**call.state.environment(), **call.env}
    settings = [text.partition("=")[::2] for text in call.values("-c")]
    settings += [
        (value, env.get(name.replace("KEY", "VALUE"), ""))
        for name, value in env.items()
        if name.startswith("GIT_CONFIG_KEY_")
    ]
    known = call.shell.git_aliases
    if inline := {name.lower(): value for name, value in settings}.get(key):
        return inline
    if key not in known and (repo := _repository(call)):
        context = call.shell.context
        homes = {n: context.env[n] for n in ("HOME", "XDG_CONFIG_HOME") if n in context.env}
        try:
            found = repo.run("config", "--get", key, ok=(0, 1, 2), env=homes)
        except GitError:
            call.opaque("git's aliases cannot be read")
            found = b""
        known[key] = os.fsdecode(found).strip()
    return known.get(key, "")


def config(call: Call) -> None:
    operands = call.operands[1:] if call.operands[:1] == ["set"] else call.operands
    only_reads = operands[:1] in (["get"], ["list"]) or call.has(
        "--get", "--get-all", "--get-regexp"
    )
    call.describe(only_reads or (len(operands) < 2 and not call.holds(call.entry.unless)))
    if len(operands) == 2 and not only_reads and operands[0].lower().startswith("alias."):
        call.shell.git_aliases[operands[0].lower()] = operands[1]


def create(call: Call) -> None:
    """`init`, `clone` and `worktree add` make a folder, which a later `cd` will find."""
    names = call.operands
    if call.arguments.subcommands == ["clone"] and names:
        names = names[1:] or [posixpath.basename(names[0].rstrip("/")).removesuffix(".git")]
    path = call.on_disk(with_fresh_name(join(names[:1])))
    if path and not call.disk.exists(path):
        call.disk.make(path)


def rev_parse(call: Call) -> None:
    if len(call.flags) == 1 and (repo := _repository(call)):
        folders = {
            "--show-toplevel": repo.root,
            "--git-dir": repo.git_dir,
            "--absolute-git-dir": repo.git_dir,
            "--git-common-dir": repo.common_dir,
            "--git-path": repo.common_dir,
        }
        if folder := folders.get(next(iter(call.flags))):
            call.output.text = join([join([portable(folder), *call.operands[:1]], "/"), "\n"])


def show(call: Call) -> None:
    """`git show REV:FILE`, and the diffs of named files."""
    prints = call.arguments.subcommands != ["log"] or call.has("-p", "-u", "--patch")
    after_dashes = set(call.flags.get("--", ()))
    for word in call.operands:
        _, colon, name = word.partition(":")
        if colon and name and word not in after_dashes and not isinstance(word, Unknown):
            repo = _repository(call)
            from_root = repo and not name.startswith(("./", "../"))
            stream = call.read(posixpath.join(repo.root, name) if repo and from_root else name)
            stream.text = stream.file = None
            call.add_to_output(stream)
        elif prints and (word in after_dashes or call.exists(word)) and not call.is_folder(word):
            call.add_to_output(call.read(word))
    if call.arguments.subcommands == ["diff"] and call.has("--name-only"):
        names(call)


def status(call: Call) -> None:
    call.output.within = "."


def names(call: Call) -> None:
    call.output.within = "."
    call.output.names = cache(partial(_listed, call))


def _listed(call: Call) -> list[str]:
    repo = _repository(call)
    words = call.argv[call.argv.index(call.arguments.subcommands[0]) :]
    plain = call.flags.keys() <= _LISTING and not any(isinstance(word, Unknown) for word in words)
    # Git is asked only if no earlier command may change the list.
    alone = all(effect.get("described") for effect in call.shell.effects[:64])
    if (
        repo
        and plain
        and alone
        and call.cwd == portable(repo.root)
        and type(call.cwd) is not UncertainCwd
    ):
        try:
            found = repo.text(words[0], "-z", *words[1:]).split("\0")[:-1]
        except GitError:
            return [unknown_paths_in(".")]
        if 0 < len(found) <= MATCHES:
            return [Chosen(name) for name in found]
        if not found:
            return [Chosen("{}")]
    folder = join(call.operands) if call.is_folder(join(call.operands)) else "."
    return [unresolved(f"{folder}/*", f"{folder}/", [call.output], bulk=True)]


def add(call: Call) -> None:
    everything = call.has("-A", "--all") and not call.operands
    repo = _repository(call) if everything else None
    words = [portable(repo.root)] if repo else call.operands
    for word in words:
        folder = call.is_folder(word)
        call.read(word, recursive=folder, skips_ignored=folder and not call.has("-f", "--force"))


def remove(call: Call) -> None:
    """`git rm`. Inside a folder or a pattern it removes only tracked files."""
    if call.has("--cached"):
        return
    many = {w: "*" in w or call.has("-r") for w in call.operands if "*" in w or call.is_folder(w)}
    named = [word for word in call.operands if word not in many]
    pathspecs = [word for word, is_removed in many.items() if is_removed]
    for name in named + (_files(call, ["ls-files"], pathspecs) if pathspecs else []):
        call.delete(name, bulk=False)


def restore(call: Call) -> None:
    """Record files that are taken from another commit. The guard judges discards itself."""
    if call.arguments.subcommands == ["checkout"]:
        first = call.operands[:1]
        sources = [w for w in first if w not in call.flags.get("--", ()) and not call.exists(w)]
        words = call.operands[1:]
    else:
        index_only = call.has("-S", "--staged") and not call.has("-W", "--worktree")
        sources, words = [] if index_only else call.values("-s", "--source"), call.operands
    if sources and words and sources[-1] != "HEAD":
        differing = ["diff", "--name-only", "--no-renames", "--end-of-options", sources[-1]]
        for name in _files(call, differing, words):
            call.write(name, mode="edit")


def _files(call: Call, query: list[str], words: list[str]) -> list[str]:
    """The files that a git query lists for pathspecs. If git fails, the words that name files."""
    repo = _repository(call)
    if repo and not any(isinstance(word, Unknown) for word in (*query, *words)):
        pathspecs = [
            w if w.startswith(":") else portable(os.path.join(call.cwd or "", w)) for w in words
        ]
        with suppress(GitError):
            listed = repo.text(query[0], "-z", *query[1:], "--", *pathspecs).split("\0")[:-1]
            return [portable(repo.root / name) for name in listed[:MATCHES]]
    return [word for word in words if not call.is_folder(word)]


def for_each(call: Call) -> None:
    """`git submodule foreach`, `git rebase --exec` and `git bisect run`."""
    texts = call.values_with_role("script")
    if not texts and call.entry.stops:
        texts = [join(call.words, " ")]
    for text in texts:
        state = call.child()
        in_submodules = "submodule" in call.arguments.subcommands
        call.shell_out(text, state._replace(cwds=(None,)) if in_submodules else state)
