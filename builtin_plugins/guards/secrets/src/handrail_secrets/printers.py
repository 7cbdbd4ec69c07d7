"""Programs that print a credential of their own accord."""

from __future__ import annotations

import re
from collections.abc import Iterator

from handrail import Context, Run
from handrail_secrets import compose, files, routes, sieve
from handrail_secrets.sieve import UNSEEN_VALUE, Line, Printed

_WITH_DATA = r"\bdata\b|annotations|\.\.|\{(\.|\.items(\[\S?\])?)?\}"
"""In a template for a Kubernetes secret. An annotation holds the manifest as it was applied."""
_ALWAYS = {
    "ansible-vault": r"^view",
    "aws": r"configure (get \S*(secret|token)|export-credentials)|get-secret-value"
    r"|get-login-password|--with-decryption|get-authorization-token|eks get-token"
    r"|sts (get-session-token|assume-role)|iam create-access-key",
    "az": r"get-access-token|keyvault secret show|storage account (keys list|show-connection)"
    r"|acr credential show",
    "bw": r"^get (password|item|totp)",
    "doppler": r"^secrets( get| download|$)",
    "gcloud": r"print-(access|identity|refresh)-token|secrets versions access",
    "gh": r"auth token|auth status .*(-t|--show-token)",
    "git": r"credential(-\w+)? (fill|get)",
    "glab": r"auth status .*(-t|--show-token)",
    "gpg": r"^(?!.*(-o|--output)\b).*--export-secret",
    "heroku": r"^(auth:token|config( |$)|config:get \w*(KEY|TOKEN|SECRET|PASS|_URL))",
    "infisical": r"^(?!.*--output-file)(export|secrets( get| -|$))",
    "npm": r"config get \S*_auth",
    "op": r"^read |--reveal",
    "pulumi": r"^(?!.*--file).*--show-secrets",
    "rails": r"^credentials:show",
    "secret-tool": r"^lookup",
    "security": r"find-\w+-password .*-[wg]\b|dump-keychain",
    "sops": r"^(?!.*(-i|--in-place|--output)[ =])(.* )?(-d|(--)?decrypt) ",
    "vault": r"^(kv get|read (?!.*\b(sys|auth/\w+/role)/)|print token)",
    **dict.fromkeys(("fly", "flyctl"), r"^auth token"),
    **dict.fromkeys(("pass", "gopass"), r"^show"),
    **dict.fromkeys(
        ("kubectl", "oc"),
        rf"get secrets?(?![\w-]).*(-o|--output)[ =]?(?!name|wide|[\w-]+=(?!.*({_WITH_DATA})))\w"
        r"|config view .*--(raw|flatten)|view-secret "
        r"|(?<!can-i )create token |whoami .*(-t|--show-token)\b",
    ),
}
"""For each program, a pattern for the arguments with which it prints one."""
_ABOUT_IT = r"(?i)[\w.\[\]*]*(name|arn|version(id)?|expir\w*|date|labels|type)"
_CAPTURE = 'Hand it straight to what needs it, as in `NAME="$(COMMAND)"`.'
_ENVIRONMENT_FIELD = r"\bEnv\b|\.Config *(\}\}|$)"
_SOUGHT = r"(?i)passw|secret|token|_key"
_SENSITIVE = r"(?m)^[^#\n]*\bsensitive *= *true"
_KEPT_IN_STATE = rf'{_SENSITIVE}|^resource "(random_password|tls_private_key|aws_iam_access_key)"'


def printed(run: Run, context: Context) -> Printed | None:
    if run.program in _ALWAYS:
        if _prints_credential(run, context):
            return Printed(f"a credential from `{run.program}`", [sieve.ONE_VALUE], _CAPTURE)
    elif run.program in ("terraform", "tofu", "terragrunt"):
        names = _sensitive_fields(run, context)
        lines = [Line(f"{name}: {UNSEEN_VALUE}", UNSEEN_VALUE) for name in names]
        advice = f"Plain `{run.program} output` hides them. {_CAPTURE}"
        return Printed("Terraform's sensitive values", lines, advice)
    elif run.program in ("docker", "podman", "nerdctl") and "inspect" in run.operands[:2]:
        advice = "Ask for the fields that you need, as with `--format '{{json .State}}'`."
        return Printed("the container's secret variables", _inspected(run, context), advice)
    return None


def _prints_credential(run: Run, context: Context) -> bool:
    # What a quoted message or command says is not an argument of this program.
    arguments = " ".join(word.replace(" ", "_") for word in run.args)[:2000]
    if not re.search(_ALWAYS[run.program], arguments) or _asks_for_help(run):
        return False
    query = re.search(r"--query[ =](\S+)", arguments)
    return not re.fullmatch(_ABOUT_IT, query[1] if query else _selection(run, context) or "")


def _asks_for_help(run: Run) -> bool:
    return routes.has(run, "--help") or "-help" in run.args or run.args[-1:] == ("help",)


def _selection(run: Run, context: Context) -> str | None:
    """The arguments of the first program that picks a part of its JSON; None if all goes on."""
    pickers = (
        " ".join(consumer.operands)
        for consumer in routes.downstream(run, context)
        if not (sieve.is_search(consumer) or consumer.program in ("cat", "tee", "less"))
    )
    return next((picked for picked in pickers if picked not in (".", ".[]", ".[0]")), None)


def _sensitive_fields(run: Run, context: Context) -> Iterator[str]:
    """By what the module's own files mark as sensitive, since its state may be elsewhere."""
    action, *names = run.operands or ("",)
    as_json = routes.has(run, "-json", "--json")
    shows_state = (action, names) == ("state", ["pull"]) or (action == "show" and as_json)
    shows_outputs = action == "output" and bool(names or as_json)
    if run.remote or _asks_for_help(run) or not (run.cwd and (shows_state or shows_outputs)):
        return
    module = "\n".join(files.content(path) or "" for path in run.cwd.glob("*.tf"))
    selection = _selection(run, context)
    if shows_state:
        yield from ["password"] if selection is None and re.search(_KEPT_IN_STATE, module) else ()
        return
    wanted = names or (None if selection is None else re.findall(r"[\w-]+", selection))
    for block in re.split(r"(?m)^(?=\w)", module):
        output = re.match(r'output +"?([\w-]+)', block)
        if output and (wanted is None or output[1] in wanted) and re.search(_SENSITIVE, block):
            yield output[1]


def _inspected(run: Run, context: Context) -> list[Line]:
    """Only the daemon knows a container's variables, so go by what is asked for and by Compose."""
    if run.operands[0] not in ("inspect", "container") or "image" in routes.values(run, "--type"):
        return []
    formats = [word for word in run.args if "{{" in word and not re.search(r"json \. *}}", word)]
    names = [word for word in run.operands if "{{" not in word][run.operands.index("inspect") + 1 :]
    containers = [name for name in names if not re.fullmatch(r"[\w.-]+[:/][\w./:@-]+", name)]
    selection = " ".join(formats) or _selection(run, context)
    if not containers or not (selection is None or re.search(_ENVIRONMENT_FIELD, selection)):
        return []
    searches = filter(sieve.is_search, routes.downstream(run, context))
    seeks = any(re.search(_SOUGHT, word) for search in searches for word in search.operands)
    known = [Line('"Env": [', ""), *compose.container_lines(run, containers, context)]
    return [*known, sieve.ANY_VARIABLE] if selection or seeks else known
