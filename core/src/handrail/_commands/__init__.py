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
    Command(
        "install",
        "handrail._commands.install:install",
        "Add the hooks to your agents.",
        (
            "handrail install",
            "handrail install --host codex --trust-hooks",
            "handrail install --scope project --dry-run",
        ),
    ),
    Command(
        "plan",
        "handrail._commands.install:plan",
        "Show what install would change.",
        ("handrail plan", "handrail plan --scope project --mcp playwright"),
    ),
    Command(
        "uninstall",
        "handrail._commands.install:uninstall",
        "Take the hooks out again.",
        ("handrail uninstall --yes",),
        people_only=("uninstall",),
    ),
    Command(
        "status",
        "handrail._commands.status:status",
        "Show what is protected.",
        ("handrail status",),
    ),
    Command(
        "doctor",
        "handrail._commands.status:doctor",
        "Try the installed hooks and find what is wrong.",
        ("handrail doctor", "handrail doctor --live --host claude"),
    ),
    Command(
        "plugins",
        "handrail._commands.plugins:plugins",
        "List, add and remove plugins.",
        (
            "handrail plugins",
            "handrail plugins add ./contrib/longtail",
            "handrail plugins remove longtail",
        ),
        people_only=("plugins add", "plugins remove", "plugins settle"),
    ),
    Command(
        "hook",
        "handrail._commands.engine:hook",
        "Answer a host's hook call.",
        ("handrail hook claude PreToolUse",),
        people_only=("hook",),  # An agent could forge a prompt or a result with it.
    ),
    Command(
        "engine",
        "handrail._commands.engine:engine",
        "Show or stop the resident engine.",
        ("handrail engine status",),
    ),
    Command(
        "capabilities",
        "handrail._commands.describe:capabilities",
        "Describe this installation.",
        ("handrail capabilities --json",),
    ),
    Command(
        "schema",
        "handrail._commands.describe:schema",
        "Describe a command's JSON input.",
        ("handrail schema check",),
    ),
    Command(
        "examples",
        "handrail._commands.describe:examples",
        "Show example command lines.",
        ("handrail examples check",),
    ),
)
