"""Commands that show how Handrail judges a call, and that describe Handrail to programs."""

from handrail import Command, hookimpl


@hookimpl
def handrail_commands() -> list[Command]:
    return [
        Command(
            "check",
            "handrail_inspection.check:check",
            "Judge a shell command without running it.",
            ("handrail check 'git reset --hard'", "handrail check --json 'rm -rf build'"),
            area="Every day",
        ),
        Command(
            "explain",
            "handrail_inspection.check:explain",
            "Show how a command is judged, or where the work stands.",
            ("handrail explain 'cd src && rm -rf *'", "handrail explain"),
            area="Every day",
        ),
        Command(
            "capabilities",
            "handrail_inspection.describe:capabilities",
            "Describe this installation.",
            ("handrail capabilities --json",),
            area="For programs",
        ),
        Command(
            "schema",
            "handrail_inspection.describe:schema",
            "Describe a command's JSON input.",
            ("handrail schema check",),
            area="For programs",
        ),
        Command(
            "examples",
            "handrail_inspection.describe:examples",
            "Show example command lines.",
            ("handrail examples check",),
            area="For programs",
        ),
    ]
