"""Claude Code's tools."""

from handrail.hosts.tools import EditFile, Fetch, ReadFile, Search, Shell, Toolbox, WriteFile

TOOLS = Toolbox(
    {
        "Bash": Shell(),
        "PowerShell": Shell(language="powershell"),
        "Read": ReadFile(),
        "Grep": Search(mode="output_mode"),
        "Write": WriteFile(),
        "Edit": EditFile(),
        "MultiEdit": EditFile(),
        "NotebookEdit": EditFile("notebook_path", old="", new="new_source"),
        "WebFetch": Fetch(),
    },
    internal=(
        "Agent|AskUserQuestion|(Enter|Exit)PlanMode|Glob|ListAgents|ReportFindings|ScheduleWakeup"
        "|SendMessage|Skill|Task(Create|Get|List|Output|Update)?|TodoWrite|ToolSearch|WebSearch"
    ),
)
