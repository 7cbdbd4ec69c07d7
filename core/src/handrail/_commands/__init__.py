"""The core's own commands."""

from handrail._offers import Command

COMMANDS = (
    Command(
        "check",
        "handrail._commands.check:check",
        "Judge a shell command without running it.",
        ("handrail check 'git reset --hard'", "handrail check --json 'rm -rf build'"),
    ),
    Command(
        "explain",
        "handrail._commands.check:explain",
        "Show how a command is judged, or where the work stands.",
        ("handrail explain 'cd src && rm -rf *'", "handrail explain"),
    ),
    Command(
        "init",
        "handrail._commands.init:init",
        "Enrol this project in the size and workflow gates.",
        ("handrail init",),
    ),
)
