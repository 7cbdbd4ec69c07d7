"""Tests a pack against its own examples. Nothing is run and nothing is stored."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory

from handrail import Context, Event, EventKind, ToolCall, Write
from handrail_kit.records.rules import PackCheck
from handrail_rules.content import unchecked
from handrail_rules.index import RuleIndex
from handrail_rules.matching import find_hits
from handrail_rules.model import Example, PackFile
from handrail_rules.packs import Pack, compile_pack
from handrail_rules.program_tables import packs_under_test


def _event(example: str | Example, root: Path) -> Event:
    if isinstance(example, str):
        return Event.for_command(example, root)
    write = Write(path=root / example.path, spelled=example.path, text=example.content)
    effects = (write,) if example.path else ()
    tool = ToolCall(name=example.tool, input=example.input, effects=effects)
    return Event(kind=EventKind.BEFORE_TOOL, cwd=root, tool=tool)


def _shown(example: str | Example) -> str:
    return repr(example if isinstance(example, str) else example.model_dump(exclude_defaults=True))


def verify(source: PackFile, path: Path, context: Context) -> PackCheck:
    """Examples are judged in an empty folder, so that they mean the same in every project."""
    pack = Pack(path, "user", compile_pack(source))
    index = RuleIndex((pack,))
    failures, count = [], 0
    with TemporaryDirectory(prefix="handrail-") as folder:
        for rule in source.rule:
            for verb, examples in (("stop", rule.stops), ("pass", rule.passes)):
                for example in examples:
                    count += 1
                    trial = context.derive(_event(example, Path(folder).resolve()))
                    trial.once(packs_under_test).append(pack)
                    matched = index.by_id[rule.id] in find_hits(index, trial)
                    faults = [*map(str, trial.faults), *(f.message for f in trial.once(unchecked))]
                    if faults or matched != (verb == "stop"):
                        failure = f"{rule.id} does not {verb} {_shown(example)}"
                        failures.append(" ".join([failure, *faults[:1]]))
    untested = [rule.id for rule in source.rule if not (rule.stops and rule.passes)]
    return PackCheck(pack.name, len(source.rule), count, tuple(failures), tuple(untested))
