"""Finds other guards' settings files, and chooses the function that imports each."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from handrail import Context, HandrailError
from handrail_importer import code_warden, groundwork, safety_net, safeword, yoloing_safe
from handrail_importer.draft import Draft
from handrail_importer.sources import bad_source

Importer = Callable[[Draft, Path], None]
_IMPORTERS: dict[str, Importer] = {
    "policy.json": safety_net.import_policy,
    "rule.json": safety_net.import_rule_list,
    "rulebook.json": safety_net.import_rulebook,
    ".safety-net.json": safety_net.import_rulebook,
    "codewarden.json": code_warden.import_config,
    "yoloing-safe.json": yoloing_safe.import_config,
    "config.json": safeword.import_config,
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
    ".safety-net.json",
    "groundwork.toml",
    *_GROUNDWORK,
    "codewarden.json",
    "code-warden/codewarden.json",
    ".safeword/config.json",
)


def find_sources(context: Context) -> list[Path]:
    return [*_search(context.root, _IN_PROJECT), *_search(context.home, _IN_HOME)]


def _search(folder: Path, patterns: tuple[str, ...]) -> list[Path]:
    files = (file for pattern in patterns for file in sorted(folder.glob(pattern)))
    return [file for file in files if not _is_groundwork_plugin(file)]


def _is_groundwork_plugin(file: Path) -> bool:
    """Groundwork loads these files only when another file names them."""
    return file.suffix == ".toml" and file.name.startswith((".", "groundwork-"))


def belongs_to_user(file: Path, context: Context) -> bool:
    in_project = file.is_relative_to(context.root) and context.root != context.home
    return not in_project and context.name(file).startswith("~/.")


def import_file(draft: Draft, file: Path) -> None:
    importer = _importer_for(file)
    try:
        importer(draft, file)
    except KeyError as error:
        raise bad_source(draft.source, f"{error} is missing or not known") from error
    except (TypeError, AttributeError, ValueError) as error:
        raise bad_source(draft.source, f"a value has the wrong type ({error})") from error


def _importer_for(file: Path) -> Importer:
    if file.suffix == ".toml":
        return groundwork.import_policy
    if file.parts[-2:] == (".cc-safety-net", "config.json"):  # Early releases kept rules here.
        return safety_net.import_rulebook
    if importer := _IMPORTERS.get(file.name.lower()):
        return importer
    hint = f"It knows Groundwork's TOML files and {', '.join(_IMPORTERS)}."
    raise HandrailError("unknown_source", f"The import does not know {file.name}.", hint)
