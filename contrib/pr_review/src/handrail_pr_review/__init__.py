"""An advisory pull request reviewer. It does nothing until `pr-review init` writes its workflow."""

from handrail import Command, hookimpl


@hookimpl
def handrail_commands() -> list[Command]:
    return [
        Command(
            "pr-review",
            "handrail_pr_review.cli:pr_review",
            "Have a model review pull requests, as advice only.",
            (
                "handrail pr-review local --provider anthropic --model MODEL",
                "handrail pr-review init --model MODEL --check tests "
                "--source git+https://example.com/handrail.git@COMMIT",
            ),
            area="Scans and CI",
        )
    ]
