"""`handrail import`."""

from __future__ import annotations

import shlex
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import tomlkit

from handrail import Context, HandrailError
from handrail.cli import Invocation, Result, printable
from handrail.state import write_atomic
from handrail_importer.discovery import belongs_to_user, find_sources, import_file
from handrail_importer.draft import Draft, Skipped
from handrail_kit.services.rules import Rules


@dataclass(frozen=True)
class Proposal:
    file: Path
    scope: str
    sources: list[Path]
    not_carried: list[Skipped]
    differences: list[str]
    text: str = field(repr=False)


@click.command()
@click.argument("files", nargs=-1, metavar="[FILE]...")
@click.option("--out", metavar="FOLDER", help="Where to write. By default, the project's root.")
@click.option("--force", is_flag=True, help="Replace an earlier proposal that differs.")
@click.pass_obj
def import_settings(
    invocation: Invocation, files: tuple[str, ...], out: str | None, force: bool
) -> Result:
    """Turn the settings of CC Safety Net, Groundwork, Code-Warden, yoloing-safe and Safeword
    into a policy proposal, and list what could not be carried over. No policy is changed.

    Without FILE, this project and your home are searched.
    """
    context = invocation.context
    sources = [context.resolve(file) for file in files] or find_sources(context)
    if not sources:
        raise HandrailError(
            "nothing_found", "No other guard's settings were found.", "Name a FILE."
        )
    folder = context.resolve(out) if out else context.root
    proposals = [_proposal(draft, folder) for draft in _drafts(sources, context)]
    for proposal in proposals:
        if not force and _would_replace_other_content(proposal):
            message = f"{proposal.file} is already there."
            raise HandrailError("exists", message, "Replace it with --force.")
    folder.mkdir(parents=True, exist_ok=True)
    for proposal in proposals:
        write_atomic(proposal.file, proposal.text)
    lines = (line for proposal in proposals for line in _describe(proposal, context))
    return Result({"proposals": proposals}, "\n".join(map(printable, lines)))


def _drafts(sources: list[Path], context: Context) -> list[Draft]:
    """One draft for the user's policy and one for the project's, if each has a source."""
    drafts: dict[bool, Draft] = {}
    for file in dict.fromkeys(sources):
        for_user = belongs_to_user(file, context)
        if for_user not in drafts:
            drafts[for_user] = Draft(context, for_user)
        import_file(drafts[for_user], file)
    rules = context.require(Rules)
    for draft in drafts.values():
        taken = {rule.id for rule in rules.in_force() if Path(rule.file) != draft.target}
        if not draft.for_user and True in drafts:
            taken.update(drafts[True].rules)
        draft.rename_rules(taken)
        _test_examples(draft, rules)
    return list(drafts.values())


def _test_examples(draft: Draft, rules: Rules) -> None:
    """Report each imported example on which its rule does not give the expected verdict."""
    if not any("stops" in rule or "passes" in rule for rule in draft.rules.values()):
        return
    with TemporaryDirectory(prefix="handrail-") as folder:
        pack = Path(folder, "imported.toml")
        pack.write_text(tomlkit.dumps({"rule": list(draft.rules.values())}), "utf-8")
        failures = rules.verify(pack).failures
    draft.skipped += [Skipped("fixtures", each, "fix the rule or drop it") for each in failures]


def _proposal(draft: Draft, folder: Path) -> Proposal:
    text = draft.finish()
    name = "handrail.user.proposal.toml" if draft.for_user else "handrail.proposal.toml"
    return Proposal(
        file=folder / name,
        scope=draft.scope,
        sources=list(dict.fromkeys(draft.sources)),
        not_carried=[Skipped(*map(draft.context.redact, each)) for each in draft.skipped],
        differences=list(dict.fromkeys(draft.differences)),
        text=text,
    )


def _would_replace_other_content(proposal: Proposal) -> bool:
    file = proposal.file
    return file.exists() and file.read_bytes().split() != proposal.text.encode().split()


def _describe(proposal: Proposal, context: Context) -> list[str]:
    name = context.name(proposal.file)
    lines = [f"Wrote {name} from {', '.join(map(context.name, proposal.sources))}."]
    if proposal.not_carried:
        lines.append("Not carried:")
        lines += [f"  {each.file}: {each.what} ({each.why})" for each in proposal.not_carried]
    if proposal.differences:
        lines.append("Carried, with a difference:")
        lines += [f"  {each}" for each in proposal.differences]
    option = " --user" if proposal.scope == "user" else ""
    file = shlex.quote(name if context.cwd == context.root else str(proposal.file))
    return [*lines, f"Next, to review and apply it: `handrail policy apply{option} {file}`"]
