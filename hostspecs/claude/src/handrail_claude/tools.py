"""Claude Code's tools."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from handrail import Effect, Script
from handrail.git import Repository
from handrail_kit.hosts import tools


class ExitWorktree(tools.Tool):
    """Leaves the session's worktree. A removal is judged as the git commands that do the same."""

    kind = "shell"

    def effects(self, given: tools.Arguments) -> Iterator[Effect]:
        if given.get("action") != "remove":
            return
        repo = Repository.find(given.cwd)
        if repo and repo.git_dir != repo.common_dir:
            worktree = shlex.quote(repo.root.as_posix())
            branch = shlex.quote(f"worktree-{repo.root.name}")
        else:  # The session's shell has left the worktree, so the call could mean any of them.
            worktree, branch = '"$WORKTREE"', ""
        source = f"git worktree remove {worktree}"
        if given.is_on("discard_changes"):
            source += f" --force && git branch -D {branch}" if branch else " --force"
        yield Script(language="bash", source=source, cwd=given.cwd)


TOOLS = tools.Toolbox(
    {
        "Bash": tools.Shell(),
        "PowerShell": tools.Shell(language="powershell"),
        "Read": tools.ReadFile(),
        "Grep": tools.Search(mode="output_mode"),
        "Write": tools.WriteFile(),
        "Edit": tools.EditFile(),
        "MultiEdit": tools.EditFile(),
        "NotebookEdit": tools.EditFile("notebook_path", old="", new="new_source"),
        "WebFetch": tools.Fetch(),
        "ExitWorktree": ExitWorktree(),
    },
    internal=(
        "Agent|AskUserQuestion|Cron(Create|Delete|List)|(Enter|Exit)PlanMode|EnterWorktree|Glob"
        "|ListAgents|ReportFindings|ScheduleWakeup|SendMessage|Skill|TodoWrite|ToolSearch"
        "|Task(Create|Get|List|Output|Stop|Update)?|WebSearch|Workflow"
    ),
    generic=("Monitor",),
)
