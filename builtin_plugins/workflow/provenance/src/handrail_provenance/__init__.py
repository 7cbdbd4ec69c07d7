"""Answers questions about where code came from, in a size that fits an agent's context."""

from handrail import Command, Recorder, hookimpl, lazy


@hookimpl
def handrail_reporters() -> list[Recorder]:
    return [Recorder("provenance", lazy("handrail_provenance.fingerprints:record"))]


@hookimpl
def handrail_commands() -> list[Command]:
    return [
        Command(
            "provenance",
            "handrail_provenance.cli:provenance",
            "Ask where code came from, who changes it, and which agent wrote it.",
            (
                "handrail provenance repo-state",
                "handrail provenance file-state src/app.py",
                "handrail provenance span-history src/app.py:10-20",
                "handrail provenance read src/app.py --layer base",
                "handrail provenance block-read src/app.py:10-20 --radius 5",
                "handrail provenance diff-expand src/app.py --include-patch",
                "handrail provenance commit-materialize HEAD",
                "handrail provenance commit-expand HEAD~1",
                "handrail provenance pr-materialize 12",
                "handrail provenance pr-expand --mode local",
                "handrail provenance tree-expand src --scope branch",
                "handrail provenance worktree-overview",
                "handrail provenance hotspots --windows 7 --windows 30 --group-by directory",
                "handrail provenance authority src",
                "handrail provenance stability-report src",
                "handrail provenance who-wrote src/app.py:10-20",
                """handrail provenance run --input '{"tool": "read", "args": {"path": "a.py"}}'""",
            ),
            area="Project knowledge",
        )
    ]
