"""Runs the file gates over a tree, a diff or history, before a commit and in CI."""

from handrail import Check, Command, Context, Occasion, hookimpl

requires = ("plain_formats",)


@hookimpl
def handrail_commands() -> list[Command]:
    return [
        Command(
            "scan",
            "handrail_scan.commands:scan",
            "Check files, staged changes, a diff or history for secrets and other findings.",
            area="Scans and CI",
            examples=(
                "handrail scan",
                "handrail scan --staged",
                "handrail scan --base origin/main --format sarif --out handrail.sarif",
                "handrail scan --history",
                "handrail scan --write-baseline",
            ),
        ),
        Command(
            "report",
            "handrail_scan.commands:report",
            "Write a governance report: the scan, the tests, install health and the risk policy.",
            area="Scans and CI",
            examples=(
                "handrail report",
                "handrail report --base origin/main",
                "handrail report --format html --out report.html",
            ),
        ),
        Command(
            "git-hook",
            "handrail_scan.git_hook:git_hook",
            "Scan what is staged before each commit.",
            area="Scans and CI",
            examples=("handrail git-hook install", "handrail git-hook uninstall"),
            people_only=("git-hook uninstall",),
        ),
    ]


@hookimpl
def handrail_health(occasion: Occasion, context: Context) -> list[Check] | None:
    if occasion != "uninstall":
        return None
    from handrail_scan.git_hook import left_behind

    return left_behind(context)
