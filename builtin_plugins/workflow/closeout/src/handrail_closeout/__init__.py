"""Commands for finishing work: merge and clean up, draft learnings, and end stray processes."""

from handrail import Command, hookimpl
from handrail_kit.services.audit_log import AuditLog
from handrail_kit.services.knowledge import Knowledge
from handrail_kit.services.verifier import Verifier

requires = (AuditLog, Knowledge, Verifier)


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
