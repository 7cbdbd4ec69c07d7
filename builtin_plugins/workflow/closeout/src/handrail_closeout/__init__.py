"""The end of a piece of work: merge and clean up, draft learnings, end stray processes."""

from handrail import Command, hookimpl

requires = ("audit", "workflow")


@hookimpl
def handrail_commands() -> list[Command]:
    return [
        Command(
            "closeout",
            "handrail_closeout.cli:closeout",
            "Merge a branch with green checks, then remove its worktree and branches.",
            (
                "handrail closeout",
                "handrail closeout preview fix-login --local",
                "handrail closeout apply fix-login --plan 3f9a1c2b7d4e",
            ),
            area="Workflow",
            people_only=("closeout apply",),
        ),
        Command(
            "retro",
            "handrail_closeout.retro:retro",
            "Draft learnings from what was stopped in a session.",
            (
                "handrail retro",
                "handrail retro draft --note 'The seed script needs Docker.' --save",
                "handrail retro send acme/tooling",
            ),
            area="Workflow",
            people_only=("retro send",),
        ),
        Command(
            "cleanup-zombies",
            "handrail_closeout.zombies:cleanup_zombies",
            "List this project's stray dev servers and test runs; end them with --yes.",
            ("handrail cleanup-zombies", "handrail cleanup-zombies --port 3000 --yes"),
            area="Workflow",
        ),
    ]
