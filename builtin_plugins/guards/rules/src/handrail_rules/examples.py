"""Tests a pack against its own examples. Nothing is run and nothing is stored."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from handrail import Context, Event, EventKind, ToolCall, Write
from handrail_rules.book import Book
from handrail_rules.content import unchecked
from handrail_rules.matching import find_hits
from handrail_rules.model import Example, PackFile
from handrail_rules.packs import Pack, compile_pack


@dataclass
class Outcome:
    pack: str
    rules: int = 0
    examples: int = 0
    failures: list[str] = field(default_factory=list)
    untested: list[str] = field(default_factory=list)
    """The rules that lack an example to stop or one to pass."""


def _event(example: str | Example, root: Path) -> Event:
    if isinstance(example, str):
        return Event.for_command(example, root)
    write = Write(path=root / example.path, spelled=example.path, text=example.content)
    tool = ToolCall(name=example.tool, input=example.input, effects=(write,) * bool(example.path))
    return Event(kind=EventKind.BEFORE_TOOL, cwd=root, tool=tool)


def _shown(example: str | Example) -> str:
    return repr(example if isinstance(example, str) else example.model_dump(exclude_defaults=True))


def verify(source: PackFile, path: Path, context: Context) -> Outcome:
    """Examples are judged in an empty folder, so that they mean the same in every project."""
    pack = Pack(path, "user", compile_pack(source))
    book, outcome = Book((pack,)), Outcome(pack.name, len(source.rule))
    with TemporaryDirectory(prefix="handrail-") as folder:
        for rule in source.rule:
            if not (rule.stops and rule.passes):
                outcome.untested.append(rule.id)
            for verb, examples in (("stop", rule.stops), ("pass", rule.passes)):
                for example in examples:
                    outcome.examples += 1
                    trial = context.derive(_event(example, Path(folder).resolve()))
                    matched = book.by_id[rule.id] in find_hits(book, trial)
                    faults = [*map(str, trial.faults), *(f.message for f in trial.once(unchecked))]
                    if faults or matched != (verb == "stop"):
                        failure = f"{rule.id} does not {verb} {_shown(example)}"
                        outcome.failures.append(" ".join([failure, *faults[:1]]))
    return outcome
