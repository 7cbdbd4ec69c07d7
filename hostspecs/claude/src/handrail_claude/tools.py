"""Claude Code's tools as effects."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field

from handrail import Effect, Read, Script, Send, ToolCall, Write
from handrail.hosts import Payload, any_call, path_in
from handrail.patches import replacement

Kind = Literal["shell", "read", "write", "fetch"]
INTERNAL = re.compile(
    "Agent|AskUserQuestion|(Enter|Exit)PlanMode|Glob|ListAgents|ReportFindings|ScheduleWakeup"
    "|SendMessage|Skill|Task(Create|Get|List|Output|Update)?|TodoWrite|ToolSearch|WebSearch"
)


class Tool(Payload):
    kind: ClassVar[Kind]

    def effects(self, cwd: Path) -> Iterator[Effect]:
        raise NotImplementedError


class Bash(Tool):
    kind = "shell"
    language: ClassVar[str] = "bash"
    command: str

    def effects(self, cwd: Path) -> Iterator[Effect]:
        yield Script(language=self.language, source=self.command, cwd=cwd)


class PowerShell(Bash):
    language = "powershell"


class ReadFile(Tool):
    kind = "read"
    file_path: str

    def effects(self, cwd: Path) -> Iterator[Effect]:
        yield Read(path=path_in(cwd, self.file_path), spelled=self.file_path)


class Grep(Tool):
    kind = "read"
    pattern: str
    path: str | None = None
    glob: str | None = None
    output_mode: str | None = None
    ignore_case: Any = Field(False, alias="-i")

    def effects(self, cwd: Path) -> Iterator[Effect]:
        path = path_in(cwd, self.path or ".")
        yield Read(
            path=path,
            spelled=self.path or ".",
            recursive=path.is_dir(),
            shown=self.output_mode == "content",
            pattern=f"(?i){self.pattern}" if self.ignore_case else self.pattern,
            include=(self.glob,) if self.glob else (),
        )


class WriteFile(Tool):
    kind = "write"
    file_path: str
    content: str

    def effects(self, cwd: Path) -> Iterator[Effect]:
        yield Write(path=path_in(cwd, self.file_path), spelled=self.file_path, text=self.content)


class Replacement(Payload):
    old_string: str
    new_string: str
    replace_all: Any = False

    def in_file(self, path: Path) -> Write:
        everywhere = self.replace_all in (True, "true")
        return replacement(path, self.old_string, self.new_string, everywhere=everywhere)


class Edit(Tool, Replacement):
    kind = "write"
    file_path: str

    def effects(self, cwd: Path) -> Iterator[Effect]:
        yield self.in_file(path_in(cwd, self.file_path))


class MultiEdit(Tool):
    kind = "write"
    file_path: str
    edits: list[Replacement]

    def effects(self, cwd: Path) -> Iterator[Effect]:
        return (edit.in_file(path_in(cwd, self.file_path)) for edit in self.edits)


class NotebookEdit(Tool):
    kind = "write"
    notebook_path: str
    new_source: str = ""

    def effects(self, cwd: Path) -> Iterator[Effect]:
        path = path_in(cwd, self.notebook_path)
        yield Write(path=path, spelled=self.notebook_path, mode="edit", text=self.new_source)


class WebFetch(Tool):
    kind = "fetch"
    url: str

    def effects(self, cwd: Path) -> Iterator[Effect]:
        yield Send(destination=self.url)


TOOLS: dict[str, type[Tool]] = {
    "Read": ReadFile,
    "Write": WriteFile,
    **{
        tool.__name__: tool
        for tool in (Bash, PowerShell, Grep, Edit, MultiEdit, NotebookEdit, WebFetch)
    },
}


def read_call(name: str, arguments: dict[str, Any], cwd: Path, call_id: str) -> ToolCall:
    if INTERNAL.fullmatch(name):
        return ToolCall(name=name, kind="internal", input=arguments, id=call_id)
    if name not in TOOLS:
        return any_call(name, arguments, cwd, call_id)
    tool = TOOLS[name].read(arguments, "tool_input")
    effects = tuple(tool.effects(cwd))
    return ToolCall(name=name, kind=tool.kind, input=arguments, effects=effects, id=call_id)
