"""Recognises a service's command line that deletes something, as `auth0 apps delete ID` does."""

from __future__ import annotations

import re
from itertools import pairwise

from handrail import Context, Run, read_text
from handrail_kit.services.rules import Rules
from handrail_remote import words

_SUBCOMMAND = r"[a-z][a-z0-9]*([:_-][a-zA-Z0-9]+)*|([A-Z][a-z]+)([A-Z]+[a-z]+)+"
_MOST_SUBCOMMANDS = 5
_ID_OPTIONS = ("--id", "--sid", "--uuid", "--arn")
_MANIFESTS = ("pyproject.toml", "package.json", "Cargo.toml", "setup.cfg", "setup.py", "go.mod")
_LOOPBACK = r"(^|[=/@])(localhost|127\.0\.0\.1)\b"
_SCRATCH = r"(?i)(.*[_./-])?(te?mp|scratch|e2e|smoke)([_.\d-].*)?"


def deletes(run: Run, context: Context) -> bool:
    """Only programs that Handrail knows nothing about, and marked ones, are read this way."""
    if not ("unlisted" in run.facts or "service_client" in run.facts) or run.program in words.LOCAL:
        return False
    if run.program.endswith("local"):
        return False  # A wrapper for an emulator, such as `tflocal` or `awslocal`.
    target = _after_deleting_subcommand(run)
    if target is None or _is_harmless_try(run):
        return False
    is_scratch = bool(target) and all(re.fullmatch(_SCRATCH, name) for name in target)
    return not (is_scratch or _has_own_rules(run, context) or _is_built_here(run, context))


def _has_own_rules(run: Run, context: Context) -> bool:
    """A program's own rules know its harmless forms, such as `sequelize db:drop --env test`."""
    rules = context.service(Rules)
    return bool(rules and rules.knows_program(run.program)) and "service_client" not in run.facts


def _after_deleting_subcommand(run: Run) -> tuple[str, ...] | None:
    """The operands after the subcommand that deletes. None if there is no such subcommand."""
    spoken = words.split(" ".join(run.operands[:_MOST_SUBCOMMANDS]))
    if words.DESTROYING.isdisjoint(spoken) and words.REMOVING.isdisjoint(spoken):
        return None
    # Without a table, a word after an option may be that option's value.
    values = {word for option, word in pairwise(run.args) if re.fullmatch(r"--?[\w-]+", option)}
    before: list[str] = []
    for place, operand in enumerate(run.operands[:_MOST_SUBCOMMANDS]):
        parts, rest = words.split(operand), run.operands[place + 1 :]
        if not re.fullmatch(_SUBCOMMAND, operand) or (before == [] and operand in words.HARMLESS):
            if operand in values:
                continue
            return None
        if words.DESTROYING.isdisjoint(parts) and words.REMOVING.isdisjoint(parts):
            before += parts
        elif operand in values:
            continue
        elif before or len(parts) > 1:
            is_name = before[-1:] and before[-1] in words.HARMLESS
            is_lasting = _names_lasting_thing(run, rest)
            destroys = words.destroys([*before, *parts], is_resource=is_lasting)
            return rest if destroys and not is_name else None
        else:
            return _after_leading_verb(operand, rest)
    return None


def _names_lasting_thing(run: Run, targets: tuple[str, ...]) -> bool:
    """Whether the target is given by a service's id, or is named as a part of production."""
    named = {word for target in targets[:1] if "/" not in target for word in words.split(target)}
    return run.has(*_ID_OPTIONS) or not named.isdisjoint(("prod", "production"))


def _after_leading_verb(verb: str, rest: tuple[str, ...]) -> tuple[str, ...] | None:
    """`todo delete 3` says too little. `acme delete cluster` and `acme delete widget w1` do not."""
    if not rest or not re.fullmatch(r"[a-z]+(-[a-z]+)?", rest[0]):
        return rest if verb == "destroy" else None
    kind = words.split(rest[0])[-1]
    names_one = verb in words.DESTROYING and len(rest) > 1 and not words.is_minor(kind)
    return rest[1:] if names_one or words.names_resource([kind]) else None


def _is_harmless_try(run: Run) -> bool:
    """Whether it is a dry run, asks for help, or is aimed at a server on this machine."""
    for argument in run.args:
        name, _, value = argument.partition("=")
        if argument in ("--help", "-help", "-h", "help", "--local"):
            return True
        if name.startswith("-") and words.is_preview(name) and value not in ("false", "none"):
            return True
    return any(re.search(_LOOPBACK, word) for word in (*run.args, *run.env.values()))


def _is_built_here(run: Run, context: Context) -> bool:
    """Whether the project builds this program. An agent that works on it has to try it out."""
    name = re.escape(run.program)
    if re.search(rf"(?<!\S)(?!\S*node_modules)[\w.][\w./-]*/{name}(?!\S)", run.text):
        return True
    if run.program == context.root.name or (context.root / "cmd" / run.program).is_dir():
        return True
    declared = (
        rf"""(?m)^\s*["']?name["']?\s*[=:]\s*["']?(@[\w-]+/)?{name}["',\s]"""
        rf"""|["'\s]{name}["']?\s*[=:]\s*["']?([\w.]+:\w+["'\s]|[\w./-]+\.[cm]?[jt]s")"""
        rf"|^module \S+/{name}$"
    )
    return any(re.search(declared, read_text(context.root / file) or "") for file in _MANIFESTS)
