"""Readers for programs that run another program."""

from __future__ import annotations

import re

from handrail import lazy_pattern
from handrail_shell.call import Call
from handrail_shell.programs.config_files import databases_for_tests
from handrail_shell.programs.printing import which
from handrail_shell.state import Outcome
from handrail_shell.values import assignments, derived, join, split_quoted, unresolved

_ASSIGNMENT = lazy_pattern(r"[A-Za-z_]\w*=")
_KEY = lazy_pattern(r"(?i)(KP)?Enter|Escape|Up|Down|([CM]-|\^).|;")
_SELECTS_PACKAGES = ("-r", "--recursive", "-F", "--filter", "-w", "--workspace", "--workspaces")
_PROGRAM_OF_SCOPE = {"angular": "ng", "nestjs": "nest"}


def _command(call: Call) -> list[str]:
    """The command that a wrapper runs: the words after the wrapper's own arguments."""
    words = call.operands[call.entry.stops - 1 :] + call.rest
    return words[1:] if words[:1] in (["--"], ["-"]) else words


def _execute(call: Call, words: list[str]) -> None:
    count = next((i for i, word in enumerate(words) if not _ASSIGNMENT.match(word)), len(words))
    if words[count:]:
        call.execute(words[count:], databases_for_tests(call) | assignments(words[:count]))


def wrapper(call: Call) -> None:
    words = _command(call)
    scripts = call.values_with_role("script")
    if words[:1] and call.entry.roles.get(words[0]) == "script":
        scripts = words[1:2]
    if scripts:
        call.succeeds_with += call.shell_out(scripts[-1])
    elif words:
        _execute(call, words)
    elif call.io.stdin and call.entry.starts_shell:
        call.execute(["sh"])


def env(call: Call) -> None:
    split = [word for text in call.values("-S", "--split-string") for word in _words(text)]
    _execute(call, split + _command(call))


def _words(text: str) -> list[str]:
    if (words := split_quoted(text)) is None:
        return [unresolved(text)]
    return [derived(text, word) if "$" in word else word for word in words]


def in_this_shell(call: Call) -> Outcome | None:
    """`command` and `builtin`, after which a `cd` still counts."""
    words = _command(call)
    if call.has("-v", "-V"):
        which(call)
        return None
    return call.execute(words) if words else None


def joined(call: Call) -> None:
    """Programs such as `watch`, which join their words and give them to a shell."""
    if words := _command(call):
        call.shell_out(join(words, " "))


def typed(call: Call) -> None:
    """`tmux send-keys` types into a shell, which may be in this folder or in any other."""
    keys = _command(call)
    if not call.has("-l"):
        keys = [_key_text(key) for key in keys]
    call.shell_out(join(keys), call.child()._replace(cwds=(None, call.cwd)), stdin=False)


def _key_text(key: str) -> str:
    """The text that a named key types. Any control key is taken to end the line."""
    if key == "Space":
        return " "
    return "\n" if _KEY.fullmatch(key) else key


def package_runner(call: Call) -> None:
    """`npx prisma@5` runs `prisma`."""
    words = _command(call)
    if words and not call.has("-c", "--call", "--shell-mode"):
        call.execute([derived(words[0], _program_of(words[0])), *words[1:]])
    elif text := call.value("-c", "--call") or join(words, " "):
        call.shell_out(text)
    if call.program in ("npm", "pnpm") and call.has(*_SELECTS_PACKAGES):
        call.add_fact("tasks", "package")  # The scripts plugin knows the packages' folders.
        call.describe()


def _program_of(package: str) -> str:
    """The program of a package such as `@vue/cli@5` is named after its scope."""
    name = re.sub(r"(?<=.)@[^/@]*$", "", package.partition("==")[0] or package)
    scoped = re.fullmatch(r"@([\w-]+)/cli", name)
    return _PROGRAM_OF_SCOPE.get(scoped[1], scoped[1]) if scoped else name


def initializer(call: Call) -> None:
    """`npm create vite@latest app` runs `create-vite app`."""
    if call.words:
        name = re.sub(r"(?<=.)@[^/@]*$", "", call.words[0]).rpartition("/")[2].lstrip("@")
        arguments = [word for word in call.words[1:] if word != "--"]
        call.execute([derived(call.words[0], f"create-{name}"), *arguments])


def uv_run(call: Call) -> None:
    words = call.words
    if call.has("-m", "--module"):
        words = ["python", "-m", *words]
    elif words and (words[0] == "-" or words[0].endswith(".py")):
        words = ["python", *words]
    _execute(call, words)


def after_options(call: Call) -> None:
    """`nix develop -c COMMAND` and `mise exec TOOL -- COMMAND`."""
    _execute(call, call.rest or list(call.flags.get("--", ())))


def package_manager(call: Call) -> None:
    """`yarn prisma` and `pnpm prisma` run an installed program."""
    words = call.words
    listed = call.entry.binaries
    if words and (words[0] in listed or call.exists(f"node_modules/.bin/{words[0]}")):
        call.execute(words)


def run_user(call: Call) -> None:
    if call.has("-u", "--user"):
        _execute(call, call.operands)
    else:
        wrapper(call)


def minikube(call: Call) -> None:
    """`minikube kubectl` acts on its own cluster, unless it is told of another."""
    elsewhere = ("--context", "--cluster", "--kubeconfig", "--server", "-s")
    is_told = any(word.partition("=")[0] in elsewhere for word in call.operands)
    call.execute(["kubectl", *([] if is_told else ["--context=minikube"]), *call.operands])


def pull_request(call: Call) -> None:
    """`gh pr checkout --force` resets the branch, which also discards uncommitted edits."""
    if call.has("-f", "--force"):
        call.execute(["git", "reset", "--hard"])
