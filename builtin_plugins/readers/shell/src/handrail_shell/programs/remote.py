"""Readers for programs that run a command on another machine or in a container."""

from __future__ import annotations

import posixpath
from pathlib import Path

from handrail import Delete, FileEffect
from handrail_kit.paths import is_absolute
from handrail_shell.call import Call
from handrail_shell.drafts import Draft
from handrail_shell.limits import WORD
from handrail_shell.patterns import MAGIC
from handrail_shell.state import State
from handrail_shell.values import derived, join


def ssh(call: Call) -> None:
    if not call.operands:
        return
    host, after = call.operands[0], call.sort(call.entry, call.rest)
    words, there = after.operands + after.rest, State((None,), remote=host)
    call.describe()
    if call.io.stdin:
        call.send(host, "POST", [], [call.io.stdin])
    if words:
        call.shell_out(join(words, " "), there)
    elif call.io.stdin:
        call.execute(["sh"], state=there)


def by_option(call: Call) -> None:
    """Programs that take the remote command as an option, such as `gcloud compute ssh`."""
    texts = call.values_with_role("script") or [join(call.flags.get("--", ()), " ")]
    if texts[-1]:
        call.shell_out(texts[-1], State((None,), remote=join(call.operands[:1]) or call.program))


def container(call: Call) -> None:
    """Commands such as `docker exec NAME COMMAND` and `kubectl exec POD -- COMMAND`."""
    if not (words := call.words):
        return
    command = list(call.flags["--"]) if not call.entry.stops and "--" in call.flags else words[1:]
    if command[:1] == ["--"]:
        del command[0]
    command = call.values("--entrypoint") + command
    folder = call.value("-w", "--workdir")
    given = (word.partition("=") for word in call.values("-e", "--env"))
    env = {name: value for name, equals, value in given if equals and "$" not in value}
    if command and not command[0].startswith("-"):
        there = State((folder if folder and folder[0] == "/" else None,), remote=words[0])
        call.execute(command, env, state=there)


def new_container(call: Call) -> None:
    """`docker run`. Its effects on files are kept only if they are in mounted folders."""
    effects, mounts = call.shell.effects, _mounts(call)
    start = len(effects)
    container(call)
    if not call.has("--volumes-from"):
        call.budget.spend(8 * WORD * len(mounts) * (len(effects) - start))
        effects[start:] = [
            effect for effect in effects[start:] if _outlives_container(call, effect, mounts)
        ]


def _mounts(call: Call) -> dict[str, str]:
    """The source of each mounted folder. The source of a read-only mount is left empty."""
    mounts = {}
    for text in call.values("-v", "--volume"):
        # The colon after a drive letter does not end the source.
        drive = text[:2] if text[1:2] == ":" and is_absolute(text) else ""
        source, target, options = [*text.removeprefix(drive).split(":"), "", ""][:3]
        source = drive + source
        mounts[target] = "" if "ro" in options.split(",") else derived(text, source)
    for text in call.values("--mount"):
        given = dict(field.partition("=")[::2] for field in text.split(","))
        target = given.get("target") or given.get("dst") or given.get("destination", "")
        source = given.get("source") or given.get("src", "")
        mounts[target] = "" if "readonly" in given else derived(text, source)
    return {posixpath.normpath(target): source for target, source in mounts.items() if target}


def _outlives_container(call: Call, effect: Draft, mounts: dict[str, str]) -> bool:
    """Whether to keep an effect. One in a folder of this machine is changed to its local path."""
    if not issubclass(effect.kind, FileEffect) or not effect.get("remote"):
        return True
    path: Path | None = effect.get("path")
    if path is None:
        return any(mounts.values())
    for target in sorted(mounts, reverse=True):
        source = mounts[target]
        above = effect.get("recursive") and Path(target).is_relative_to(str(path).rstrip("*"))
        if source and (above or path.is_relative_to(target)):
            if (source[0] == "." or is_absolute(source)) and not call.state.remote:
                inner = "" if above else path.relative_to(target).as_posix()
                _make_local(call, effect, source, inner)
            return True
    return False


def _make_local(call: Call, effect: Draft, source: str, inner: str) -> None:
    if found := MAGIC.search(inner):
        within = call.locate(join([source, "/", posixpath.dirname(inner[: found.start()])]))
        effect.update(remote=None, path=None, within=call.path(within))
    else:
        path = call.locate(join([source, "/", inner]), follow=effect.kind is not Delete)
        effect.update(remote=None, path=call.path(path))


def app(call: Call) -> None:
    """`heroku run COMMAND`."""
    if words := call.words:
        place = call.value("-a", "--app") or call.program
        call.shell_out(join(words, " "), State((None,), remote=place))
