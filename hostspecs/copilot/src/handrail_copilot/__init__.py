"""The hostspec for Copilot CLI, and for VS Code's agent, which runs the same hooks."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handrail import hookimpl

if TYPE_CHECKING:
    from handrail.hosts import Adapter


@hookimpl
def handrail_hosts() -> list[Adapter]:
    from handrail_copilot.host import Copilot
    from handrail_copilot.vscode import VSCode

    return [Copilot(), VSCode()]
