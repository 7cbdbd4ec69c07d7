"""Secret variables, and programs that print a credential."""

from __future__ import annotations

import re
from collections.abc import Iterator

from handrail import Context, Finding, Run, Send, Unknown, Verdict
from handrail_secrets import compose, detect, files, looks, routes, sieve
from handrail_secrets.settings import Secrets
from handrail_secrets.sieve import UNSEEN_VALUE, Line

_TEST_IT = 'Pass it by name to what needs it. To see if it is set: `[ -n "$NAME" ] && echo set`.'
_COMPOSE = "the secrets in the Compose configuration"
_CONNECTION = r"(DATABASE|DB|POSTGRES\w*|MYSQL|MONGO\w*|REDIS|AMQP)_UR[LI]$|CONNECTION_STRING"
_MERE_SETTING = r"(?i)\d{1,5}|true|false|[~/].*/.*"
# Not `${#NAME}`, `${NAME:+set}` or the first or last few characters.
_EXPANSION = r"\$(?:\{(\w++)(?!:?\+|:0?:[1-8]\}|: -[1-6]\})|(\w+))"
_PRINTS_CREDENTIAL = {
    "gh": r"auth token|auth status .*(-t|--show-token)",
    "glab": r"auth status .*(-t|--show-token)",
    "git": r"credential(-\w+)? (fill|get)",
    "aws": r"configure (get \S*(secret|token)|export-credentials)|get-secret-value"
    r"|get-login-password|--with-decryption|sts get-session-token|get-authorization-token",
    "gcloud": r"print-(access|identity|refresh)-token|secrets versions access",
    "az": r"get-access-token|keyvault secret show",
    "kubectl": r"get secrets?\b.*(-o|--output)[ =]?(?!name|wide)\w|config view .*--(raw|flatten)",
    "vault": r"^(kv get|read|print token)",
    "op": r"^read |--reveal",
    "security": r"find-\w+-password .*-[wg]\b|dump-keychain",
    "secret-tool": r"^lookup",
    "pass": r"^show",
    "gpg": r"^(?!.*(-o|--output)\b).*--export-secret",
    "heroku": r"^(auth:token|config( |$)|config:get \w*(KEY|TOKEN|SECRET|PASS|_URL))",
    "doppler": r"^secrets( get| download|$)",
    "npm": r"config get \S*_auth",
}
_SHOWS_ENVIRONMENT = {"ps": "[auxw]*e[auxw]*", "jq": r"env|\$ENV"}
_LISTERS = frozenset(("env", "printenv", "set", "export", "declare", "typeset"))


def is_secret(name: str, context: Context) -> bool:
    value = context.env.get(name)
    if name in ("GOOGLE_APPLICATION_CREDENTIALS", *context.settings(Secrets).allow_variables):
        return False
    if not value:
        return name.isupper() and bool(looks.is_secret_name(name) or re.search(_CONNECTION, name))
    if looks.is_secret_name(name):
        return not re.fullmatch(_MERE_SETTING, value)
    return bool(detect.find(value.encode("utf-8", "replace"), eager=True))


def environment_lines(context: Context) -> list[Line]:
    """The agent's shell may have more variables than its hook, so one line stands for those."""
    lines = [
        Line(f"{name}={value}", value if value and is_secret(name, context) else "")
        for name, value in context.env.items()
    ]
    return [*lines, Line(f"ZQ={UNSEEN_VALUE}", UNSEEN_VALUE, unseen=True)]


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


def _printed(run: Run, context: Context) -> tuple[str, list[Line]] | None:
    """What secret the program prints, in words and as lines."""
    if run.program in _LISTERS:
        return _listed(run, context)
    if run.program.startswith(("docker", "podman", "nerdctl")) and compose.prints_config(run):
        lines = compose.lines(run, environment_lines(context), context)
        return _COMPOSE, list(lines)
    if run.program in _PRINTS_CREDENTIAL:
        prints = re.search(_PRINTS_CREDENTIAL[run.program], " ".join(run.args)[:2000])
        told = f"a credential from `{run.program}`"
        return (told, [sieve.ONE_VALUE]) if prints else None
    if re.fullmatch(_SHOWS_ENVIRONMENT.get(run.program, "(?!)"), " ".join(run.operands[:1])):
        return "the environment's secrets", environment_lines(context)
    if run.program.endswith("awk"):
        named = re.findall(r'printf?\b[^;}]{0,80}?ENVIRON\["(\w+)"', " ".join(run.args))
        words: tuple[str, ...] = tuple(Unknown(f"${name}") for name in named)
    elif run.program in ("echo", "printf", "print") and "-v" not in run.args[:1]:
        words = run.args
    elif run.stdin and not run.piped_from and run.program in ("cat", "tee", "base64"):
        words = (run.stdin,)
    else:
        return None
    names = [name for word in words for name in _expanded(word, run, context)]
    return (f"${names[0]}", [sieve.ONE_VALUE]) if names else None


def _listed(run: Run, context: Context) -> tuple[str, list[Line]] | None:
    if run.program == "printenv" or "-p" in run.flags:
        names = [name for name in run.operands if is_secret(name, context)]
        if names:
            return f"${names[0]}", [sieve.ONE_VALUE]
    options = run.flags.keys() - ({"-p", "-x", "-0", "-u"} if run.program != "set" else set())
    if options or any(run.program != "env" or "=" not in word for word in run.operands):
        return None
    return "the environment's secrets", environment_lines(context)


def _stop(message: str, advice: str = _TEST_IT) -> Finding:
    return Finding("secrets.variable", Verdict.DENY, message, advice)


def check(context: Context) -> Iterator[Finding]:
    for effect in context.effects:
        if isinstance(effect, Run):
            if printed := _printed(effect, context):
                yield from _follow(effect, *printed, context)
        elif isinstance(effect, Send):
            yield from _in_request(effect, context)


def _follow(run: Run, what: str, lines: list[Line], context: Context) -> Iterator[Finding]:
    consumers = routes.downstream(run, context)
    if not sieve.leaks(sieve.through(lines, consumers)):
        return
    if routes.sends_on(run, context) and run.program not in _PRINTS_CREDENTIAL:
        yield _stop(f"This would send {what} over the network.")
    elif not sieve.is_consumed(consumers):
        if run.shown:
            advice = "Ask for the variables that you need by name: `printenv PATH`."
            if what == _COMPOSE:
                advice = "Validate it with -q, or add --no-interpolate --no-env-resolution."
            elif len(lines) == 1:
                advice = _TEST_IT
            yield _stop(f"This would show {what} to the model.", advice)
        for path in routes.written_by([run, *consumers], context):
            if context.repository_at(path.parent) and not files.is_ignored(path, context):
                message = (
                    f"This would write {what} into {context.name(path)}, which git can commit."
                )
                yield _stop(message, "Put it in a git-ignored .env instead.")


def _in_request(send: Send, context: Context) -> Iterator[Finding]:
    """In a request's body or URL, a secret must go to its own service or in a credential field."""
    run = send.origin
    if not run or routes.is_local(send) or send.destination.startswith("$"):
        return
    host = re.sub(r"^\w+://([^/@]*@)?|[/?].*", "", send.destination).lower()
    for word in (w for w in (send.destination, *send.data) if w not in routes.logins(run)):
        for name in _expanded(word, run, context):
            field = re.search(
                rf"""([\w-]{{1,40}})["'\\]*[=:][ "'\\]*\$\{{?{name}\b(\}}?@)?""", word
            )
            service = name.lower().partition("_")[0].replace("gh", "github")
            generic = service in ("api", "app", "access", "auth")
            in_field = field and (looks.is_secret_name(field[1]) or field[2] or generic)
            if not (in_field or service in host or re.search(rf"\$\{{?{name}\}}?@", word)):
                yield _stop(
                    f"This would send ${name} to {host}.", "Send it only to its own service."
                )
