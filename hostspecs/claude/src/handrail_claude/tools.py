"""Claude Code's tools."""

from handrail_kit.hosts import tools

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
        "ExitWorktree": tools.RemoveWorktree(),
    },
    internal=(
        "Agent|AskUserQuestion|Cron(Create|Delete|List)|(Enter|Exit)PlanMode|EnterWorktree|Glob"
        "|ListAgents|ReportFindings|ScheduleWakeup|SendMessage|Skill|TodoWrite|ToolSearch"
        "|Task(Create|Get|List|Output|Stop|Update)?|WebSearch|Workflow"
    ),
    generic=("Monitor",),
)
