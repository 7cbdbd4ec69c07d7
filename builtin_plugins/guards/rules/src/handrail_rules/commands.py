"""`handrail rules`."""

from __future__ import annotations

import re
from dataclasses import asdict
from difflib import get_close_matches
from pathlib import Path

import click

from handrail import Context, HandrailError, Registry, read_text
from handrail.cli import Invocation, Result, counted, printable, table
from handrail_kit.records.rules import PackCheck
from handrail_rules import scaffold, vendor
from handrail_rules.discovery import rule_index
from handrail_rules.examples import verify
from handrail_rules.packs import RULE_TABLE
from handrail_rules.service import RulePacks, summary


@click.group(commands=[scaffold.new, vendor.add, vendor.update, vendor.remove])
def rules() -> None:
    """List, test, write and fetch rule packs."""


@rules.command("list")
@click.option("--pack", metavar="NAME", help="Only the rules of this pack.")
@click.pass_obj
def list_rules(invocation: Invocation, pack: str | None) -> Result:
    """List the rules of all packs in force, with the verdicts that their packs give them."""
    context = invocation.context
    names = sorted({each.name for each in rule_index(context).packs})
    if pack and pack not in names:
        raise HandrailError(
            "unknown_pack", f"There is no pack '{pack}'.", f"Packs: {', '.join(names)}."
        )
    service = RulePacks(context)
    found = [rule for rule in service.in_force() if pack in (None, rule.pack)]
    rows = [("ID", "VERDICT", "LEVEL", "PACK", "ORIGIN")]
    rows += [(rule.id, rule.verdict, rule.level, rule.pack, rule.origin) for rule in found]
    problems = service.problems()
    text = "\n".join([table(rows), *map(printable, problems)])
    return Result({"rules": found, "problems": problems}, text, bool(problems))


@rules.command()
@click.argument("rule_id", metavar="ID")
@click.pass_obj
def show(invocation: Invocation, rule_id: str) -> Result:
    """Show one rule. A pack's rule is shown as TOML, with its examples."""
    import tomlkit

    known = rule_index(invocation.context).by_id
    if rule_id not in known:
        return _show_built_in(rule_id, invocation.context)
    entry = known[rule_id]
    rule = entry.rule if entry.pack.problem else entry.pack.source().rule[entry.number]
    written = {"verdict": rule.verdict} | rule.model_dump(exclude_defaults=True)
    document = tomlkit.item({"rule": [{"id": rule.id} | written]})
    for value in document["rule"][0].values():
        if isinstance(value, tomlkit.items.Array):
            value.multiline(len(value) > 1)
    lines = [f"# {entry.pack.path}", *tomlkit.dumps(document).splitlines()]
    return Result(asdict(summary(entry)) | written, "\n".join(map(printable, lines)))


@rules.command("verify")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@click.pass_obj
def verify_packs(invocation: Invocation, files: tuple[str, ...]) -> Result:
    """Test the examples of each FILE or folder, or of all packs in force. No example is run."""
    context = invocation.context
    paths = [pack for path in map(context.resolve, files) for pack in _packs_in(path) or [path]]
    paths = paths or sorted(context.cwd.glob("src/handrail_pack_*/rules.toml"))
    outcomes = [RulePacks(context).verify(path) for path in paths]
    if not files:
        index = rule_index(context)
        outcomes += [verify(p.source(), p.path, context) for p in index.packs if not p.problem]
        outcomes += [PackCheck(pack.name, failures=(e.message,)) for pack, e in index.problems]
        outcomes += [PackCheck("policy", failures=(e.message,)) for e in context.policy.problems]
    lines = []
    for each in outcomes:
        status = click.style("fail", fg="red") if each.failures else click.style("ok  ", fg="green")
        counts = f"{counted(each.rules, 'rule')}, {counted(each.examples, 'example')}"
        lines.append(f"{status}  {printable(each.pack)}: {counts}")
        lines += [f"      {printable(failure)}" for failure in each.failures]
        if each.untested:
            lines.append(f"      Lacking examples: {', '.join(each.untested)}")
    return Result({"packs": outcomes}, "\n".join(lines), any(each.failures for each in outcomes))


def _packs_in(folder: Path) -> list[Path]:
    files = sorted([*folder.glob("*.toml"), *folder.glob("src/*/*.toml")])
    return [file for file in files if re.search(RULE_TABLE, read_text(file) or "")]


def _show_built_in(rule_id: str, context: Context) -> Result:
    listed = Registry(context).rules()
    if rule_id not in listed:
        nearest = get_close_matches(rule_id, listed, 1)
        hint = f"Did you mean {nearest[0]}?" if nearest else "A stop shows its rule in brackets."
        raise HandrailError("unknown_rule", f"There is no rule '{rule_id}'.", hint)
    rule = listed[rule_id]
    verdict = f"{rule.verdict}, final" if rule.final else rule.verdict
    text = f"{rule.id} ({verdict}): {rule.summary}"
    return Result(rule._asdict(), f"{text}\nIt is part of a gate, not of a pack.")
