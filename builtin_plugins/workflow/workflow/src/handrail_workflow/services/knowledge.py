"""The `Knowledge` service."""

from __future__ import annotations

from pathlib import Path

from handrail import Context, HandrailError
from handrail_workflow import knowledge
from handrail_workflow.layout import Layout, write_file
from handrail_workflow.tickets.opening import slug_of
from handrail_workflow.tickets.ticket import one_line


class ProjectKnowledge:
    def __init__(self, context: Context) -> None:
        self._layout = context.once(Layout)

    def learn(self, title: str, covers: str, text: str) -> Path:
        layout = self._layout
        layout.require_enrolment()
        path = knowledge.learnings(layout) / f"{slug_of(title)}.md"
        if path.exists() or path.name == knowledge.INDEX.lower():
            raise HandrailError("exists", f"{path} is taken.", "Edit it, or choose another title.")
        page = f"# {one_line(title)}\n\nCovers: {one_line(covers)}\n\n{text}".rstrip() + "\n"
        write_file(path, layout.context.redact(page))
        knowledge.write_index(layout)
        return path
