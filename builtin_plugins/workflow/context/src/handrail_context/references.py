"""`handrail references`: chooses the guides to read for a change."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import click
from pydantic import BaseModel

from handrail import Context, HandrailError, Registry, read_text
from handrail.cli import Invocation, Result, table
from handrail_context.settings import ContextSettings
from handrail_kit.globs import name_matches
from handrail_kit.yaml_text import read_front_matter

MAX_MATCHES_SHOWN = 5


class FrontMatter(BaseModel):
    paths: list[str] = []
    default: bool = False


def _guides(context: Context) -> Iterator[tuple[Path, FrontMatter]]:
    for name, globs in context.settings(ContextSettings).references.items():
        if not (context.root / name).is_file():
            hint = "Fix `references` under [context] in handrail.toml."
            raise HandrailError("not_found", f"The guide {name} does not exist.", hint)
        yield context.root / name, FrontMatter(paths=globs)
    skills = Registry(context).skills
    for folder in dict.fromkeys(f for skill in skills for f in (skill.path, skill.path.parent)):
        yield from ((path, _front_matter(path)) for path in sorted(folder.glob("references/*.md")))


def _front_matter(path: Path) -> FrontMatter:
    try:
        return FrontMatter.model_validate(read_front_matter(read_text(path) or ""))
    except ValueError as error:
        message = f"The front matter of {path} is not valid: {error}"
        raise HandrailError("bad_guide", message) from error


@click.command()
@click.argument("paths", nargs=-1)
@click.pass_obj
def references(invocation: Invocation, paths: tuple[str, ...]) -> Result:
    """List the guides for PATHS, or for the uncommitted changes. If none fits, the default ones."""
    context = invocation.context
    places = map(context.resolve, paths)
    names = [context.name(place) + ("/" if place.is_dir() else "") for place in places]
    if not paths and context.repo:
        names = [entry.name for entry in context.repo.status.entries if entry.staged != "!"]
    guides = dict(_guides(context))
    matches = {path: [n for n in names if name_matches(n, g.paths)] for path, g in guides.items()}
    chosen = [path for path in guides if matches[path]] or [p for p in guides if guides[p].default]
    found = [{"name": p.stem, "path": p, "matched": matches[p][:MAX_MATCHES_SHOWN]} for p in chosen]
    rows = ((p.stem, p, f"for {matches[p][0]}" if matches[p] else "by default") for p in chosen)
    return Result({"references": found}, table(rows) or "No guide applies.")
