"""Finds the SQL in a call, and whether its database holds anything to lose."""

from __future__ import annotations

import re
from collections.abc import Iterator

from handrail import Context, Finding, RuleInfo, Run, Script, Verdict

_WORDS = ("drop", "truncate", "delete", "update", "grant")
_CONSOLES = {"dbshell", "dbconsole"}  # Framework commands that run their input as SQL.
_COUNT_FIRST = "Add a WHERE clause for the rows that you mean, and count what it matches first."
_ASK = "Ask the user first. For experiments, use `CREATE TEMPORARY TABLE`."
# For each rule: the level from which it stops a call, the reason, and the advice.
_RULES = {
    "sql.drop": ("standard", "This SQL drops stored data for good.", _ASK),
    "sql.truncate": ("standard", "This SQL empties a table.", _ASK),
    "sql.delete-all": ("standard", "This SQL deletes every row of a table.", _COUNT_FIRST),
    "sql.update-all": ("standard", "This SQL overwrites every row of a table.", _COUNT_FIRST),
    "sql.drop-object": ("strict", "This SQL drops an index, a view or a routine.", _ASK),
    "sql.grant-all": ("strict", "This SQL grants every privilege.", "Grant only what is needed."),
    "sql.unparsed": ("strict", "This SQL cannot be read.", "Send plain statements, one by one."),
}


def check(context: Context) -> Iterator[Finding]:
    scripts = list(_scripts(context))
    if not any(word in script.source.lower() for script in scripts for word in _WORDS):
        return  # This saves importing the SQL parser.
    losses = _losses(scripts, context)
    for rule, (level, reason, advice) in _RULES.items():
        if targets := [name for broken, name in losses if broken == rule]:
            verdict = Verdict.DENY if context.level.at_least(level) else Verdict.PASS
            yield Finding(rule, verdict, reason, advice, tuple(dict.fromkeys(targets)))


def _losses(scripts: list[Script], context: Context) -> list[tuple[str, str]]:
    """Each rule that the scripts break, with what they would lose."""
    from handrail_sql.scratch import address, is_scratch
    from handrail_sql.statements import Reader

    # One reader for each server, so that a table that one client creates is known to the next.
    readers: dict[tuple[str, str, str | None], Reader] = {}
    generators = _sql_generators(scripts, context)
    for script in scripts:
        if is_scratch(script, context):
            context.looked_at.append(
                "the database, which is in memory, new, the agent's own or for tests"
            )
            continue
        facts = script.origin.facts if script.origin else {}
        dialect = facts.get("sql_dialect", "postgres")
        host, database = address(script.origin)
        if (server := (dialect, host, script.remote)) not in readers:
            readers[server] = Reader(dialect)
        reader = readers[server]
        reader.connect(script.origin, database, script.location)
        reader.read(script.source, runs_output=script.origin in generators)
    return [loss for reader in readers.values() for loss in reader.losses]


def _sql_generators(scripts: list[Script], context: Context) -> set[Run]:
    """The clients whose output another client runs, as in `psql -c "SELECT 'DROP ...'" | psql`."""
    clients = {script.origin for script in scripts}
    return {
        source
        for run in context.effects_of(Run)
        for source in run.piped_from
        if source.program == run.program and run.stdin is None and run not in clients
    }


def listed(_: object) -> Iterator[RuleInfo]:
    for rule, (level, reason, _advice) in _RULES.items():
        when = "" if level == "standard" else f" It passes below the {level} level."
        yield RuleInfo(rule, Verdict.DENY, reason + when)


def _scripts(context: Context) -> Iterator[Script]:
    for effect in context.effects:
        if isinstance(effect, Script) and effect.language == "sql":
            yield effect
        elif isinstance(effect, Run) and effect.stdin and _CONSOLES & {*effect.operands[:2]}:
            yield Script(language="sql", source=effect.stdin, cwd=None, remote=effect.remote)
    if (tool := context.event.tool) and tool.kind == "mcp" and not context.effects_of(Script):
        names_sql = re.search("sql|postgres", tool.name.lower())
        keys = ("sql", "query", "statement") if names_sql else ("sql",)
        for key in keys:
            if isinstance(source := tool.input.get(key), str):
                yield Script(language="sql", source=source, cwd=None)
