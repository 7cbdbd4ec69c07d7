"""Stops secret variables and printed credentials from reaching the model, a file or the network."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from handrail import Context, Effect, Finding, Run, Send, Unknown
from handrail_kit.tool_calls import with_location
from handrail_secrets import compose, environment, files, filters, flow, heuristics, printers
from handrail_secrets.environment import is_secret
from handrail_secrets.filters import Printed
from handrail_secrets.findings import finding

_PASS_BY_NAME = (
    "Pass it by name to the program that needs it. "
    'To see if it is set: `[ -n "$NAME" ] && echo set`.'
)
# An expansion that shows the value. `${#NAME}`, `${NAME:+set}` and a few characters do not.
_EXPANSION = r"\$(?:\{(\w++)(?!:?\+|:0?:[1-8]\}|: -[1-6]\})|(\w+))"
_SHOWS_ENVIRONMENT = {"ps": "[auxw]*e[auxw]*", "jq": r"env|\$ENV"}
_QUERIES = ("get", "list", "keypair", "-p")
_LISTERS = frozenset(("env", "printenv", "set", "export", "declare", "typeset"))


def check(context: Context) -> Iterator[Finding]:
    for effect in context.effects:
        yield from with_location(_check_effect(effect, context), effect)


def _check_effect(effect: Effect, context: Context) -> Iterator[Finding]:
    if isinstance(effect, Send):
        yield from _in_request(effect, context)
    elif isinstance(effect, Run):
        # A token that a program prints is meant to be sent somewhere. The environment is not.
        if credential := printers.printed(effect, context):
            yield from _follow(effect, credential, context, may_be_sent=True)
        elif variables := _printed(effect, context):
            yield from _follow(effect, variables, context, may_be_sent=False)


def _expanded(word: str | None, run: Run, context: Context) -> list[str]:
    """The secret variables in a word. Those in a substitution belong to another program."""
    if not isinstance(word, Unknown):
        return []
    text, depth = "", 0
    for part in re.split(r"(\$\(|[()])", re.sub("`[^`]*`", "", word)):
        depth += part == "$(" or (part == "(" and depth > 0)
        text += "" if depth else part
        depth -= part == ")" and depth > 0
    names = (braced or bare for braced, bare in re.findall(_EXPANSION, text))
    return [name for name in names if f"\\${name}" not in run.text and is_secret(name, context)]


def _printed(run: Run, context: Context) -> Printed | None:
    """The secret variables that the command would print, if any."""
    if run.program in _LISTERS:
        return _listed(run, context)
    if run.program == "dotenvx":
        return _from_dotenv(run.args, context)
    is_wrapped = run.wrappers[-1:] in (("dotenv",), ("dotenv-cli",))
    if is_wrapped and (run.program.isupper() or run.program in _QUERIES):
        # The shell reader treats `dotenv` as a wrapper, so its first operand appears as a program.
        words = [run.program, *run.args]
        if run.program.isupper():
            words.insert(0, "-p")
        return _from_dotenv(words, context)
    if run.program in _SHOWS_ENVIRONMENT:
        shows = re.fullmatch(_SHOWS_ENVIRONMENT[run.program], "".join(run.operands[:1]))
        return _whole_environment(context) if shows else None
    if run.family in ("docker", "docker-compose"):
        advice = "Validate it with -q, or add --no-interpolate --no-env-resolution."
        lines = list(compose.config_lines(run, context))
        return Printed("the secrets in the Compose configuration", lines, advice)
    if run.family == "awk":
        named = re.findall(r'printf?\b[^;}]{0,80}?ENVIRON\["(\w+)"', " ".join(run.args))
        return _first(name for name in named if is_secret(name, context))
    if run.program in ("echo", "printf", "print") and "-v" not in run.args[:1]:
        return _first(name for word in run.args for name in _expanded(word, run, context))
    if run.stdin and not run.piped_from and run.program in ("cat", "tee", "base64"):
        return _first(_expanded(run.stdin, run, context))
    return None


def _first(names: Iterable[str]) -> Printed | None:
    return next((Printed(f"${name}", [filters.ONE_VALUE], _PASS_BY_NAME) for name in names), None)


def _from_dotenv(words: Sequence[str], context: Context) -> Printed | None:
    own = list(takewhile(lambda word: word != "--", words))
    if "--help" in own or not any(word in _QUERIES for word in own):
        return None
    if names := [word for word in own if word.isupper()]:
        return _first(name for name in names if is_secret(name, context))
    return Printed("the secrets in an env file", [filters.ONE_SETTING], _PASS_BY_NAME)


def _whole_environment(context: Context) -> Printed:
    advice = "Ask for the variables that you need by name: `printenv PATH`."
    return Printed("the environment's secrets", environment.lines(context), advice)


def _listed(run: Run, context: Context) -> Printed | None:
    if run.operands and (run.program == "printenv" or "-p" in run.flags):
        return _first(name for name in run.operands if is_secret(name, context))
    options = run.flags.keys() - ({"-p", "-x", "-0", "-u"} if run.program != "set" else set())
    if options or any(run.program != "env" or "=" not in word for word in run.operands):
        return None
    return _whole_environment(context)


def _follow(run: Run, printed: Printed, context: Context, may_be_sent: bool) -> Iterator[Finding]:
    what, lines, advice = printed
    consumers = flow.downstream(run, context)
    if not (lines and filters.leaks(filters.apply(lines, consumers))):
        return
    if not may_be_sent and flow.is_uploaded(run, context):
        yield finding("variable", f"This would send {what} over the network.", _PASS_BY_NAME)
    elif not filters.is_consumed(consumers):
        if run.shown:
            yield finding("variable", f"This would show {what} to the model.", advice)
        for path in flow.written_by([run, *consumers], context):
            if context.repository_at(path.parent) and not files.is_ignored(path, context):
                message = (
                    f"This would write {what} into {context.name(path)}, which git can commit."
                )
                yield finding("variable", message, "Append it to a git-ignored .env instead.")


def _in_request(send: Send, context: Context) -> Iterator[Finding]:
    """In a request's body or URL, a secret must go to its own service or in a credential field."""
    run = send.origin
    if not run or flow.is_local(send) or send.destination.startswith("$"):
        return
    host = re.sub(r"^\w+://([^/@]*@)?|[/?].*", "", send.destination).lower()
    for word in (w for w in (send.destination, *send.data) if w not in flow.logins(run)):
        for name in _expanded(word, run, context):
            field = re.search(
                rf"""([\w-]{{1,40}})["'\\]*[=:][ "'\\]*\$\{{?{name}\b(\}}?@)?""", word
            )
            service = name.lower().partition("_")[0].replace("gh", "github")
            generic = service in ("api", "app", "access", "auth")
            in_field = field and (heuristics.is_secret_name(field[1]) or field[2] or generic)
            if not (in_field or service in host or re.search(rf"\$\{{?{name}\}}?@", word)):
                message = f"This would send ${name} to {host}."
                yield finding("variable", message, "Send it only to its own service.")
