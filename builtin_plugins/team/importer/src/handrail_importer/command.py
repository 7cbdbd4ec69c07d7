"""`handrail import`."""

from __future__ import annotations

import shlex
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import tomlkit

from handrail import Context, HandrailError
from handrail.cli import Invocation, Result, printable
from handrail.state import write_atomic
from handrail_importer import groundwork, others, safety_net
from handrail_importer.draft import Draft, bad_source

Reader = Callable[[Draft, Path], None]
_READERS: dict[str, Reader] = {
    "policy.json": safety_net.policy,
    "rule.json": safety_net.rule_list,
    "rulebook.json": safety_net.rulebook,
    ".safety-net.json": safety_net.rulebook,
    "codewarden.json": others.code_warden,
    "yoloing-safe.json": others.yoloing_safe,
    "config.json": others.safeword,
}
_SAFETY_NET = (
    ".cc-safety-net/policy.json",
    ".cc-safety-net/rule.json",
    ".cc-safety-net/rules/rule.json",
)
_GROUNDWORK = (".groundwork/groundwork.toml", ".groundwork/*.toml")
_IN_HOME = (*_SAFETY_NET, *_GROUNDWORK, ".claude/yoloing-safe.json")
_IN_PROJECT = (
    *_SAFETY_NET,
    *(".safety-net.json", "groundwork.toml", *_GROUNDWORK),
    *("codewarden.json", "code-warden/codewarden.json", ".safeword/config.json"),
)


def _found(folder: Path, patterns: tuple[str, ...]) -> list[Path]:
    """Groundwork loads its dotfiles and `groundwork-*` files only when they are named."""
    files = dict.fromkeys(file for pattern in patterns for file in sorted(folder.glob(pattern)))
    return [
        f for f in files if not (f.suffix == ".toml" and f.name.startswith((".", "groundwork-")))
    ]


def _is_users(file: Path, context: Context) -> bool:
    in_project = file.is_relative_to(context.root) and context.root != context.home
    return not in_project and context.name(file).startswith("~/.")


def _read_into(draft: Draft, file: Path) -> None:
    reader = groundwork.policy if file.suffix == ".toml" else _READERS.get(file.name.lower())
    if file.parts[-2:] == (".cc-safety-net", "config.json"):  # Its early releases' inline rules.
        reader = safety_net.rulebook
    if not reader:
        hint = f"It knows Groundwork's TOML files and {', '.join(_READERS)}."
        raise HandrailError("unknown_source", f"The import does not know {file.name}.", hint)
    try:
        reader(draft, file)
    except KeyError as error:
        raise bad_source(draft.source, f"{error} is missing or not known") from error
    except (TypeError, AttributeError, ValueError) as error:
        raise bad_source(draft.source, f"a value has the wrong type ({error})") from error


def _test_fixtures(draft: Draft) -> None:
    if not any("stops" in rule or "passes" in rule for rule in draft.rules.values()):
        return
    with TemporaryDirectory(prefix="handrail-") as folder:
        pack = Path(folder, "imported.toml")
        pack.write_text(tomlkit.dumps({"rule": list(draft.rules.values())}), "utf-8")
        (outcome,) = draft.context.call("rules", "verify", str(pack))["packs"]
    for failure in outcome["failures"]:
        draft.left.append({"file": "fixtures", "what": failure, "why": "mend the rule or drop it"})


def _told(proposal: dict[str, Any], context: Context) -> list[str]:
    name = context.name(proposal["file"])
    option = " --user" * (proposal["scope"] == "user")
    lines = [f"Wrote {name} from {', '.join(map(context.name, proposal['sources']))}."]
    if proposal["not_carried"]:
        lines.append("Not carried:")
        lines += ["  {file}: {what} ({why})".format(**each) for each in proposal["not_carried"]]
    if proposal["differences"]:
        lines += ["Carried, with a difference:", *(f"  {each}" for each in proposal["differences"])]
    file = shlex.quote(name if context.cwd == context.root else str(proposal["file"]))
    return [*lines, f"Next, to review and apply it: `handrail policy apply{option} {file}`"]


@click.command()
@click.argument("files", nargs=-1, metavar="[FILE]...")
@click.option("--out", metavar="FOLDER", help="Where to write. By default, the project's root.")
@click.option("--force", is_flag=True, help="Replace an earlier proposal that differs.")
@click.pass_obj
def import_settings(
    invocation: Invocation, files: tuple[str, ...], out: str | None, force: bool
) -> Result:
    """Turn the settings of CC Safety Net, Groundwork, Code-Warden, yoloing-safe and Safeword
    into a proposal, and list what could not be carried. No policy is changed.

    Without FILE, this project and your home are searched.
    """
    context = invocation.context
    sources = [context.resolve(file) for file in files]
    sources = sources or [*_found(context.root, _IN_PROJECT), *_found(context.home, _IN_HOME)]
    if not sources:
        raise HandrailError(
            "nothing_found", "No other guard's settings were found.", "Name a FILE."
        )
    drafts: dict[bool, Draft] = {}
    for file in dict.fromkeys(sources):
        for_user = _is_users(file, context)
        drafts[for_user] = drafts.get(for_user) or Draft(context, for_user)
        _read_into(drafts[for_user], file)
    folder = context.resolve(out) if out else context.root
    texts, proposals = {}, []
    in_force = context.call("rules", "list")["rules"]
    for draft in drafts.values():
        taken = {rule["id"] for rule in in_force if Path(rule["file"]) != draft.target}
        users = drafts.get(True) if not draft.for_user else None
        draft.rename_rules({*taken, *(users.rules if users else ())})
        _test_fixtures(draft)
        file = folder / f"handrail{'.user' * draft.for_user}.proposal.toml"
        texts[file] = draft.text()
        is_other = file.exists() and file.read_bytes().split() != texts[file].encode().split()
        if is_other and not force:
            raise HandrailError("exists", f"{file} is already there.", "Replace it with --force.")
        left = [{key: context.redact(text) for key, text in each.items()} for each in draft.left]
        scope, read = "user" if draft.for_user else "project", list(dict.fromkeys(draft.sources))
        proposal = {"file": file, "scope": scope, "sources": read, "not_carried": left}
        proposals.append(proposal | {"differences": list(dict.fromkeys(draft.differences))})
    folder.mkdir(parents=True, exist_ok=True)
    for file, text in texts.items():
        write_atomic(file, text)
    lines = (line for proposal in proposals for line in _told(proposal, context))
    return Result({"proposals": proposals}, "\n".join(map(printable, lines)))
