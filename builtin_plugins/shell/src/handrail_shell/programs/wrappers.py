"""Programs that run another one."""

from __future__ import annotations

import re
import shlex

from handrail_shell.call import Call
from handrail_shell.state import Outcome, State
from handrail_shell.values import derived, join, unresolved

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")


def _command(call: Call) -> list[str]:
    """The words from the operand at which the wrapper's own arguments stop."""
    words = call.operands[call.spec.stops - 1 :] + call.rest
    return words[1:] if words[:1] in (["--"], ["-"]) else words


def _execute(call: Call, words: list[str]) -> None:
    count = next((i for i, word in enumerate(words) if not _ASSIGNMENT.match(word)), len(words))
    env = {word.partition("=")[0]: derived(word, word.partition("=")[2]) for word in words[:count]}
    if words[count:]:
        call.execute(words[count:], env)


def wrapper(call: Call) -> None:
    words = _command(call)
    scripts = [v for spec, name, v in call.arguments.options if spec.roles.get(name) == "script"]
    if words[:1] and call.spec.roles.get(words[0]) == "script":
        scripts = words[1:2]
    if scripts:
        call.shell_out(scripts[-1])
    elif words:
        _execute(call, words)
    elif call.io.stdin and call.spec.entry.get("starts_shell"):
        call.execute(["sh"])


def env(call: Call) -> None:
    split = [word for text in call.values("-S", "--split-string") for word in _words(text)]
    _execute(call, split + _command(call))


def _words(text: str) -> list[str]:
    try:
        return [derived(text, word) if "$" in word else word for word in shlex.split(text)]
    except ValueError:
        return [unresolved(text)]


def in_this_shell(call: Call) -> Outcome | None:
    """`command` and `builtin`, after which a `cd` still counts."""
    words = _command(call)
    return call.execute(words) if words else None


def joined(call: Call) -> None:
    """`watch` and its kind give their words to a shell."""
    if words := _command(call):
        call.shell_out(join(words, " "))


def package_runner(call: Call) -> None:
    """`npx prisma@5` runs `prisma`."""
    words = _command(call)
    if words and not call.has("-c", "--call", "--shell-mode"):
        program = re.sub(r"(?<=.)(@[^/]*|==.*)$", "", words[0])
        call.execute([derived(words[0], program), *words[1:]])
    elif text := call.value("-c", "--call") or join(words, " "):
        call.shell_out(text)


def uv_run(call: Call) -> None:
    words = call.operands + call.rest
    if call.has("-m", "--module"):
        words = ["python", "-m", *words]
    elif words and (words[0] == "-" or words[0].endswith(".py")):
        words = ["python", *words]
    _execute(call, words)


def _elsewhere(call: Call, place: str) -> State:
    folder = call.value("-w", "--workdir") if call.program != "ssh" else None
    return State((folder if folder and folder.startswith("/") else None,), remote=place)


def ssh(call: Call) -> None:
    from handrail_shell.table import Arguments

    if not call.operands:
        return
    host, after = call.operands[0], Arguments(call.spec, call.rest)
    words = after.operands + after.rest
    call.describe()
    if words:
        call.shell_out(join(words, " "), _elsewhere(call, host))
    elif call.io.stdin:
        call.execute(["sh"], state=_elsewhere(call, host))
    if call.io.stdin:
        call.send(host, "POST", [], [call.io.stdin])


def container(call: Call) -> None:
    """`docker exec NAME COMMAND`, `kubectl exec POD -- COMMAND` and their kind."""
    words = call.operands + call.rest
    if not words:
        return
    command = list(call.flags["--"]) if not call.spec.stops and "--" in call.flags else words[1:]
    command = call.values("--entrypoint") + command[command[:1] == ["--"] :]
    if command:
        call.execute(command, state=_elsewhere(call, words[0]))


def after_options(call: Call) -> None:
    """`nix develop -c COMMAND` and `mise exec TOOL -- COMMAND`."""
    _execute(call, call.rest or list(call.flags.get("--", ())))
