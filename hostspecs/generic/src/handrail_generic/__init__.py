"""The hostspec for any other agent: the hook as `handrail judge` commands that a harness runs."""

from handrail import Command, hookimpl


@hookimpl
def handrail_commands() -> list[Command]:
    return [
        Command(
            "judge",
            "handrail_generic.cli:judge",
            "Judge a tool call, its result or another event within an agent's session.",
            (
                """handrail judge call --session-id s1 --tool bash --args '{"command": "ls"}'""",
                "handrail judge result --session-id s1 --tool bash --output done --exit-code 0",
                "handrail judge event stop --session-id s1 --text 'All done.'",
            ),
            area="For programs",
            # An agent could otherwise forge evidence, or a prompt that lifts a lock.
            people_only=("judge result", "judge event"),
        )
    ]
