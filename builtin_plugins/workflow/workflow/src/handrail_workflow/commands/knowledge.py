"""`handrail knowledge`."""

from __future__ import annotations

import click

from handrail.cli import Invocation, Result
from handrail_kit.services.knowledge import Knowledge
from handrail_workflow import knowledge as known
from handrail_workflow.commands.shared import lines
from handrail_workflow.layout import Layout, read, write_file
from handrail_workflow.settings import Docs
from handrail_workflow.tickets.opening import TEMPLATES


@click.group(invoke_without_command=True)
@click.pass_context
def knowledge(ctx: click.Context) -> Result | None:
    """Manage the project's learnings and reference documents. Without a subcommand, list them."""
    if ctx.invoked_subcommand:
        return None
    layout = ctx.obj.context.once(Layout)
    paths = {name: known.document(layout, name) for name in known.DOCUMENTS}
    documents = {
        n: {"path": layout.context.name(p), "exists": p.exists()} for n, p in paths.items()
    }
    learned, sources = known.learned(layout), layout.context.settings(Docs).sources
    rows = [f"{n}: {d['path']}{'' if d['exists'] else ' (missing)'}" for n, d in documents.items()]
    rows += [f"docs: {s.type} {s.url or s.repo} {s.path}" for s in sources or ()]
    folder = layout.context.name(known.learnings(layout))
    rows += [f"learning: {folder}/{each.file}: {each.covers or each.title}" for each in learned]
    data = {"documents": documents, "learnings": learned, "docs_sources": sources}
    return Result(data, lines(rows))


@knowledge.command()
@click.pass_obj
def init(invocation: Invocation) -> Result:
    """Create the principles, personas, glossary and surfaces files that are missing."""
    layout = invocation.context.once(Layout)
    layout.require_enrolment()
    created = []
    for name in known.DOCUMENTS:
        path, template = known.document(layout, name), TEMPLATES / f"{name}.md"
        if template.exists() and not getattr(layout.paths, name) and not path.exists():
            write_file(path, read(template))
            created.append(layout.context.name(path))
    text = lines(f"Created {name}" for name in created) or "Nothing is missing."
    return Result({"created": created}, text)


@knowledge.command()
@click.argument("title")
@click.option("--covers", required=True, help="When a reader needs this learning, in a few words.")
@click.option("--text", default="", help="What was learned, and how that is known.")
@click.pass_obj
def learn(invocation: Invocation, title: str, covers: str, text: str) -> Result:
    """Record a learning and list it in the index."""
    context = invocation.context
    name = context.name(context.require(Knowledge).learn(title, covers, text))
    return Result({"path": name}, f"Wrote {name}")


@knowledge.command()
@click.pass_obj
def index(invocation: Invocation) -> Result:
    """Rebuild the index of learnings. The hook does so whenever an agent edits one."""
    layout = invocation.context.once(Layout)
    layout.require_enrolment()
    if not (path := known.write_index(layout)):
        return Result({"path": None}, "There are no learnings, or a person wrote their index.")
    return Result({"path": layout.context.name(path)}, f"Wrote {layout.context.name(path)}")


@knowledge.command()
@click.argument("name", type=click.Choice(sorted(path.stem for path in TEMPLATES.glob("*.md"))))
def template(name: str) -> Result:
    """Print a template."""
    text = read(TEMPLATES / f"{name}.md")
    return Result({"name": name, "text": text}, text)
