"""What the shim sends: a handler's two arguments, and what it knows about the session."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from pydantic import Field

from handrail import ToolCall, ToolResult
from handrail_kit.hosts import Payload, mcp_name, tools
from handrail_kit.json_data import table_in, texts_in

TOOLS = tools.Toolbox(
    {
        "bash": tools.Shell(folder="workdir", language=tools.NATIVE_SHELL),
        "read": tools.ReadFile("filePath"),
        "grep": tools.Search(include="include"),
        "write": tools.WriteFile("filePath"),
        "edit": tools.EditFile("filePath", "oldString", "newString", "replaceAll"),
        "apply_patch": tools.Patch("patchText"),
        "webfetch": tools.Fetch(),
    },
    internal="glob|invalid|list|lsp|plan_(enter|exit)|question|skill|task|todo(read|write)|websearch",
)
"""OpenCode's own tools."""


class Input(Payload):
    sessionID: str = ""
    callID: str = ""
    tool: str = ""
    args: dict[str, Any] | None = None


class Session(Payload):
    parent: str = ""
    said: str = ""
    continued: bool = False
    compacted: bool = False


class ShimPayload(Payload):
    input: Input = Field(default_factory=Input)
    output: dict[str, Any] = {}
    session: Session = Field(default_factory=Session)
    directory: str = ""
    servers: list[str] | None = None

    @property
    def arguments(self) -> Any:
        return self.output.get("args") if self.input.args is None else self.input.args

    @property
    def prompt(self) -> str:
        parts = self.output.get("parts")
        if not isinstance(parts, list):
            return ""
        typed = [part for part in map(table_in, parts) if not part.get("synthetic")]
        return "\n".join(texts_in([part.get("text") for part in typed]))

    def tool_call(self, toolbox: tools.Toolbox, cwd: Path) -> ToolCall:
        name, servers = self.input.tool, self.servers
        may_be_mcp = servers is None or any(name.startswith(f"{server}_") for server in servers)
        if may_be_mcp and not toolbox.knows(name):
            name = mcp_name(name, "_", servers or ())
        return toolbox.call(name, self.arguments, cwd, self.input.callID)

    def tool_result(self) -> ToolResult:
        if isinstance(error := self.output.get("error"), str):
            return ToolResult(text=error, failed=True)
        content = self.output.get("content")
        parts = [table_in(part) for part in content] if isinstance(content, list) else []
        told = [self.output.get("output"), *(p.get("text") or p.get("resource") for p in parts)]
        status = table_in(self.output, "metadata").get("exit")
        exit_code = status if isinstance(status, int) else None
        text = "\n".join(texts_in(told))
        return ToolResult(text=text, exit_code=exit_code, failed=bool(exit_code), raw=self.output)
