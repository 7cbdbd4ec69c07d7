"""Which rules a tool call matches."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from handrail import Context, Delete, Effect, FileEffect, Read, Run, Send, Write
from handrail_kit.globs import name_matches, path_matches
from handrail_kit.locations import is_temporary
from handrail_kit.services.checkpoints import Checkpoints
from handrail_kit.tool_calls import runs_with_known_scripts
from handrail_rules.index import Entry, RuleIndex
from handrail_rules.patterns import Arguments, command_pattern, fits, request_matches, searches

if TYPE_CHECKING:
    from handrail_rules.model import Rule

Hits = dict[Entry, list[str]]
"""Each rule that matched, with the commands, addresses or files that it matched."""
_ACCESS: dict[type[Effect], str] = {Read: "read", Write: "write", Delete: "delete"}
_LONGEST_DETAIL = 160
_LOOK_BACK = 200
_matched: WeakKeyDictionary[Run, tuple[RuleIndex, list[Entry]]] = WeakKeyDictionary()


def find_hits(index: RuleIndex, context: Context) -> Hits:
    tool, hits = context.event.tool, Hits()
    if tool is None:
        return hits
    for effect in context.effects:
        for entry, detail in _effect_hits(index, effect, context):
            hits.setdefault(entry, []).append(detail)
            if effect.location:
                hits[entry].append(f"From {effect.location}")
    for entry in _tool_rules(index, tool.name):
        if not entry.rule.text or _has_text(entry.rule, _input_text(context)):
            hits[entry] = [tool.name]
    if "content" in index.kinds and context.changes:
        from handrail_rules.content import change_hits

        hits |= change_hits(index, context)
    return {entry: found for entry, found in hits.items() if _for_tool(entry.rule, tool.name)}


def _effect_hits(index: RuleIndex, effect: Effect, context: Context) -> Iterator[tuple[Entry, str]]:
    if isinstance(effect, Run):
        for entry in _rules_for_words(index, effect, context):
            if _fits_surroundings(entry.rule, effect, context):
                yield entry, _shortened(effect.text or _line(effect), context)
    elif isinstance(effect, Send):
        for entry in index.kinds.get("send", ()):
            if _send_matches(entry.rule, effect, context):
                yield entry, _shortened(f"{effect.method} {effect.destination}", context)
    elif isinstance(effect, FileEffect):
        kind, place = _ACCESS.get(type(effect), ""), effect.path or effect.within
        if place and kind in index.kinds:
            # Deleting a folder can reach a rule's path without naming any part of it.
            deletes_tree = effect.recursive and kind == "delete"
            entries = index.kinds[kind] if deletes_tree else index.for_path(kind, place)
            for entry in entries:
                if path := _touched(entry.rule, effect, context):
                    yield entry, context.name(path)


def _shortened(text: str, context: Context) -> str:
    """The first line, redacted before it is cut, since half a secret is no longer recognised."""
    line = context.redact(text.partition("\n")[0])
    return line if len(line) <= _LONGEST_DETAIL else line[:_LONGEST_DETAIL] + "..."


def _line(run: Run) -> str:
    return " ".join([run.program, *run.args])


def _input_text(context: Context) -> str:
    tool = context.event.tool
    return (tool.command or json.dumps(dict(tool.input), ensure_ascii=False)) if tool else ""


def _has_text(rule: Rule, text: str) -> bool:
    return any(searches(pattern, text) for pattern in rule.text)


def _is_one_of(lines: list[str], arguments: Arguments) -> bool:
    return any(command_pattern(line).matches(arguments) for line in lines)


def _any_of(lines: list[str], runs: Iterable[Run]) -> bool:
    return bool(lines) and any(_is_one_of(lines, Arguments(run)) for run in runs)


def _rules_for_words(index: RuleIndex, run: Run, context: Context) -> list[Entry]:
    """The rules that a program's own words match. A repeated call reuses its runs."""
    known_index, entries = _matched.get(run, (None, []))
    if known_index is not index:
        script_read = "tasks" in run.facts and run in context.once(runs_with_known_scripts)
        arguments = Arguments(run, script_read=script_read)
        entries = [entry for entry in index.for_run(run) if _fits_words(entry, arguments)]
        _matched[run] = index, entries
    return entries


def _fits_words(entry: Entry, arguments: Arguments) -> bool:
    rule, run = entry.rule, arguments.run
    if rule.piped_from and not _any_of(rule.piped_from, run.piped_from):
        return False
    exemptions = (*entry.pack.compiled["unless"], *rule.unless)
    return (
        _is_one_of(rule.run, arguments)
        and not _is_one_of(rule.not_run, arguments)
        and not any(arguments.has(word, bundled=False) for word in exemptions)
        and (not rule.text or _has_text(rule, _line(run) + (f"\n{run.stdin}" if run.stdin else "")))
        and not _any_of(rule.not_piped_from, run.piped_from)
    )


def _fits_surroundings(rule: Rule, run: Run, context: Context) -> bool:
    return (
        (not rule.paths or _run_touches(rule, run, context))
        and not (rule.not_paths and _changes_one_of(rule.not_paths, run, context))
        and _in_order(rule, run, context)
        and not _in_exempt_folder(rule, run, context)
        and (not rule.after_reading or _has_read(rule.after_reading, run, context))
        and not (run.location and _is_projects_choice(rule, run, context))
    )


def _is_projects_choice(rule: Rule, run: Run, context: Context) -> bool:
    """Whether the rule leaves this command to the people who committed the script that holds it."""
    if _any_of(rule.not_in_committed_script, [run]):
        from handrail_kit.committed_scripts import committed_sources

        return bool(committed_sources(context, run))
    if rule.not_from_committed_address:
        from handrail_rules.installers import is_committed_download

        downloaders = [each for each in run.piped_from if _any_of(rule.piped_from, [each])]
        return is_committed_download(run, downloaders, context)
    return False


def _in_order(rule: Rule, run: Run, context: Context) -> bool:
    """Whether the earlier commands of the call are as `after` and its relatives demand."""
    if not (rule.after or rule.not_after or rule.unless_after):
        return True
    runs, places = context.once(_runs)
    recent = runs[max(0, places[run] - _LOOK_BACK) : places[run]]
    earlier = [each for each in recent if each.remote == run.remote]
    same_target = (each for each in earlier if _names_target_of(each, run))
    exempt = _any_of(rule.not_after, earlier) or _any_of(rule.unless_after, same_target)
    return not exempt and (not rule.after or _any_of(rule.after, earlier))


def _names_target_of(earlier: Run, run: Run) -> bool:
    """Whether both end in the same operand, or `earlier` has made a thing of that name."""
    target = run.operands[-1:]
    names = {*earlier.operands[1:2], *earlier.values("--name")}
    has_made_it = earlier in run.after_success_of and not names.isdisjoint(target)
    return has_made_it or earlier.operands[-1:] == target


def _in_exempt_folder(rule: Rule, run: Run, context: Context) -> bool:
    if not run.cwd or run.remote:
        return False
    if rule.not_in_temp and is_temporary(context, run.cwd):
        return True
    if not (rule.not_in_own_folder and run.cwd_known and run.cwd.is_dir()):
        return False
    has_file = any(name_matches(name, rule.not_in_own_folder) for name in os.listdir(run.cwd))
    checkpoints = context.service(Checkpoints)
    return bool(has_file and checkpoints and checkpoints.is_own(run.cwd))


def _has_read(patterns: list[str], run: Run, context: Context) -> bool:
    """Whether the call reads such a file before the command, or as a part of starting it."""
    # Only names count, because the file may be on another machine.
    if not (read := context.once(_FirstReads).of(tuple(patterns))):
        return False
    runs, places = context.once(_runs)
    following = runs[places[run] + 1 : places[run] + 2]
    earlier = takewhile(lambda effect: effect not in following, context.effects)
    return read in earlier


class _FirstReads:
    """Finds the call's first read of a file with certain names, once for all its commands."""

    def __init__(self, context: Context) -> None:
        self._by_name: dict[str, Read] = {}
        for read in context.effects_of(Read):
            self._by_name.setdefault(read.spelled.rpartition("/")[2], read)
        self._found: dict[tuple[str, ...], Read | None] = {}

    def of(self, patterns: tuple[str, ...]) -> Read | None:
        if patterns not in self._found:
            reads = (read for name, read in self._by_name.items() if name_matches(name, patterns))
            self._found[patterns] = next(reads, None)
        return self._found[patterns]


def _runs(context: Context) -> tuple[list[Run], dict[Run, int]]:
    runs = context.effects_of(Run)
    return runs, {run: place for place, run in enumerate(runs)}


def _run_touches(rule: Rule, run: Run, context: Context) -> bool:
    return any(
        _ACCESS.get(type(effect)) in rule.access and _touched(rule, effect, context)
        for effect in context.once(_files_by_program).get(run, ())
    )


def _changes_one_of(patterns: list[str], run: Run, context: Context) -> bool:
    return any(
        isinstance(effect, Write) and effect.path and path_matches(effect.path, patterns, context)
        for effect in context.once(_files_by_program).get(run, ())
        if not effect.remote
    )


def _files_by_program(context: Context) -> dict[Run, list[FileEffect]]:
    found: dict[Run, list[FileEffect]] = {}
    for effect in context.effects_of(FileEffect):
        run = effect.origin
        while run:
            found.setdefault(run, []).append(effect)
            run = run.origin
    return found


def _send_matches(rule: Rule, send: Send, context: Context) -> bool:
    return (
        any(request_matches(line, send) for line in rule.sends)
        and not any(request_matches(line, send) for line in rule.not_sends)
        and (not rule.text or _has_text(rule, "\n".join([send.destination, *send.data])))
        and (not rule.paths or any(path_matches(f, rule.paths, context) for f in send.files))
    )


def _touched(rule: Rule, effect: FileEffect, context: Context) -> Path | None:
    """The protected path that an effect reaches, directly or by deleting a folder above it."""
    path = effect.path or effect.within
    if path is None or effect.remote:
        return None
    if path_matches(path, rule.paths, context):
        return path
    if effect.recursive and effect.path and isinstance(effect, Delete):
        for pattern in rule.paths:
            fixed = "/".join(takewhile(set("*?[!").isdisjoint, pattern.split("/")))
            place = context.resolve(fixed) if fixed[:1] == "~" else context.root / fixed
            if fixed and place.is_relative_to(path) and os.path.exists(place):
                return place
    return None


def _for_tool(rule: Rule, name: str) -> bool:
    def among(words: list[str]) -> bool:
        return any(fits(name, word) or fits(name.lower(), word) for word in words)

    return (not rule.tools or among(rule.tools)) and not among(rule.except_tools)


@lru_cache(maxsize=256)
def _tool_rules(index: RuleIndex, name: str) -> list[Entry]:
    return [entry for entry in index.kinds.get("tool", ()) if _for_tool(entry.rule, name)]
