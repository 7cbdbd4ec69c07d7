"""Handrail's hook as plain commands, for harnesses that have no adapter."""

from handrail import Command, hookimpl


@hookimpl
def handrail_commands() -> list[Command]:
    return [
        Command(
            "judge",
            "handrail_judge.cli:judge",
            "Judge a tool call, its result or another event within an agent's session.",
            (
                """handrail judge call --session-id s1 --tool bash --args '{"command": "ls"}'""",
                "handrail judge result --session-id s1 --tool bash --output done --exit-code 0",
                "handrail judge event stop --session-id s1 --text 'All done.'",
            ),
            area="For programs",
            # A made-up result would be evidence, and a made-up prompt could lift a lock.
            people_only=("judge result", "judge event"),
        )
    ]
