"""The core's own commands."""

from handrail._offers import Command

COMMANDS = (
    Command(
        "check",
        "handrail._commands.check:check",
        "Judge a shell command without running it.",
        ("handrail check 'git reset --hard'", "handrail check --json 'rm -rf build'"),
        area="Every day",
    ),
    Command(
        "explain",
        "handrail._commands.check:explain",
        "Show how a command is judged, or where the work stands.",
        ("handrail explain 'cd src && rm -rf *'", "handrail explain"),
        area="Every day",
    ),
    Command(
        "init",
        "handrail._commands.init:init",
        "Enrol this project in the size and workflow gates.",
        ("handrail init",),
        area="Set-up",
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
        area="Set-up",
    ),
    Command(
        "plan",
        "handrail._commands.install:plan",
        "Show what install would change.",
        ("handrail plan", "handrail plan --scope project --mcp playwright"),
        area="Set-up",
    ),
    Command(
        "uninstall",
        "handrail._commands.install:uninstall",
        "Take the hooks out again.",
        ("handrail uninstall --yes",),
        area="Set-up",
        people_only=("uninstall",),
    ),
    Command(
        "status",
        "handrail._commands.status:status",
        "Show what is protected.",
        ("handrail status",),
        area="Every day",
    ),
    Command(
        "doctor",
        "handrail._commands.status:doctor",
        "Try the installed hooks and find what is wrong.",
        ("handrail doctor", "handrail doctor --live --host claude"),
        area="Set-up",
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
        area="Set-up",
        people_only=("plugins add", "plugins remove", "plugins settle"),
    ),
    Command(
        "hook",
        "handrail._commands.engine:hook",
        "Answer a host's hook call.",
        ("handrail hook claude PreToolUse",),
        area="For programs",
        people_only=("hook",),  # An agent could forge a prompt or a result with it.
    ),
    Command(
        "engine",
        "handrail._commands.engine:engine",
        "Show or stop the resident engine.",
        ("handrail engine status",),
        area="Set-up",
    ),
    Command(
        "capabilities",
        "handrail._commands.describe:capabilities",
        "Describe this installation.",
        ("handrail capabilities --json",),
        area="For programs",
    ),
    Command(
        "schema",
        "handrail._commands.describe:schema",
        "Describe a command's JSON input.",
        ("handrail schema check",),
        area="For programs",
    ),
    Command(
        "examples",
        "handrail._commands.describe:examples",
        "Show example command lines.",
        ("handrail examples check",),
        area="For programs",
    ),
)
