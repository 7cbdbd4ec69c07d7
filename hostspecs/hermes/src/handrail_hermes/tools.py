"""What each of Hermes Agent's tools does."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from handrail import Effect
from handrail_kit.hosts import tools


@dataclass(frozen=True)
class ReplaceOrPatch(tools.Tool):
    kind = "write"

    def effects(self, given: tools.Arguments) -> Iterator[Effect]:
        tool = tools.Patch() if given.get("mode") == "patch" else tools.EditFile("path")
        return tool.effects(given)


NAMES_ONLY = {"target": ("files",), "output_mode": ("files_only", "count")}
TOOLS = tools.Toolbox(
    {
        "terminal": tools.Shell(folder="workdir"),
        "process": tools.Shell("data", keeps_directory=True, optional=True),
        "execute_code": tools.Shell("code", language="python"),
        "read_file": tools.ReadFile("path"),
        "search_files": tools.Search(include="file_glob", names_only_when=NAMES_ONLY),
        "write_file": tools.WriteFile("path"),
        "patch": ReplaceOrPatch(),
        "web_extract": tools.Fetch("urls"),
        "browser_navigate": tools.Fetch(),
    },
    internal=r"browser_\w+|clarify|cronjob|delegate_task|memory|session_search|skill\w+|todo|web_search",
)
