"""Builds the reference of everything that a plugin may import, from the source's docstrings.

A name is public if it is in the `__all__` of a module whose path has no leading underscore.
"""

from collections.abc import Iterator
from pathlib import Path

import griffe

SOURCE = Path(__file__).resolve().parent.parent / "core/src"
LONGEST_DEFAULT = 40
OWN_PAGE = ("handrail.hookspecs",)
INTRODUCTIONS = {
    "handrail": "# The core's API\n\nA plugin may import the names on this page, and those of "
    "[the kit](kit.md). Any other name may change in any release. [Hooks](hooks.md) have their "
    "own page.",
    "handrail_kit": "# The kit's API\n\nA plugin may import the names on this page, and those of "
    "[the core](api.md). Any other name may change in any release.",
}


def public_modules(package: str) -> list[griffe.Module]:
    loader = griffe.GriffeLoader(search_paths=[SOURCE], allow_inspection=False)
    roots = {name: loader.load(name) for name in INTRODUCTIONS}

    def walk(module: griffe.Module) -> Iterator[griffe.Module]:
        yield module
        for name, member in sorted(module.members.items()):
            is_submodule = not member.is_alias and member.is_module
            if is_submodule and not name.startswith("_") and member.path not in OWN_PAGE:
                yield from walk(member)

    return list(walk(roots[package]))


def exports(module: griffe.Module) -> dict[str, griffe.Object]:
    members = {str(name): module.members[str(name)] for name in module.exports or ()}
    return {name: each.final_target if each.is_alias else each for name, each in members.items()}


def members_of(cls: griffe.Class) -> dict[str, griffe.Object]:
    """Return a class's public members, with those of a base class that has no page of its own."""
    bases = [base for base in cls.resolved_bases if base.name == "Workspace" or base.is_private]
    inherited = {name: each for base in bases for name, each in members_of(base).items()}
    own = {name: each for name, each in cls.members.items() if not name.startswith("_")}
    return inherited | {name: each for name, each in own.items() if not each.is_alias}


def undocumented(package: str) -> list[str]:
    """Return the public modules, names, methods and properties that lack a docstring."""
    missing = []
    for module in public_modules(package):
        defines_names = any(not m.is_alias and not m.is_module for m in module.members.values())
        if not module.docstring or (module.exports is None and defines_names):
            missing.append(f"{module.path} (a docstring and __all__)")
        for name, item in exports(module).items():
            if not item.docstring:
                missing.append(f"{module.path}.{name}")
            if item.is_class:
                missing += [
                    f"{module.path}.{name}.{member.name}"
                    for member in members_of(item).values()
                    if _is_code(member) and not member.docstring and not _overrides(item, member)
                ]
    return missing


def _is_code(member: griffe.Object) -> bool:
    return member.is_function or "property" in member.labels


def _overrides(cls: griffe.Class, member: griffe.Object) -> bool:
    """An override is described by the base class, which may belong to a library."""
    has_foreign_base = any(str(base).startswith("click.") for base in cls.bases)
    return has_foreign_base or any(member.name in base.members for base in cls.mro())


def _is_cached_property(item: griffe.Object) -> bool:
    """Griffe knows the standard library's decorator, but takes Handrail's own for a method."""
    return item.is_function and any(
        str(each.value) == "cached_property" for each in item.decorators
    )


def _default(member: griffe.Object) -> str:
    """Return a field's default as ` = VALUE`, or nothing if the field is required."""
    is_field = "class-attribute" in member.labels or "dataclass" in member.parent.labels
    if not (is_field and member.is_attribute and member.annotation and member.value):
        return ""
    value = str(member.value)
    if value.startswith("field("):
        return " = ..." if "default" in value else ""
    return f" = {value if len(value) <= LONGEST_DEFAULT else '...'}"


def _signature(name: str, item: griffe.Object) -> str:
    if _is_cached_property(item):
        return f"{name}: {item.returns}"
    if item.is_function:
        rest = item.signature(name=name).replace("(self, ", "(").replace("(cls, ", "(")
        return rest.replace("(self)", "()")
    if item.is_class:
        bases = ", ".join(map(str, item.bases))
        return f"class {name}({bases})" if bases else f"class {name}"
    return f"{name}: {item.annotation}" if item.annotation else name


def _member_lines(cls: griffe.Class) -> Iterator[str]:
    for name, member in members_of(cls).items():
        if member.docstring or not _is_code(member):
            text = " ".join(member.docstring.value.split()) if member.docstring else ""
            yield f"- `{_signature(name, member)}{_default(member)}`  \n  {text}".rstrip()


def page(package: str) -> Iterator[str]:
    """Yield the paragraphs of one package's reference."""
    yield INTRODUCTIONS[package]
    for module in public_modules(package):
        if not module.exports:
            continue
        yield f"## `{module.path}`"
        yield module.docstring.value if module.docstring else ""
        for name, item in exports(module).items():
            yield f"### `{name}`\n\n```python\n{_signature(name, item)}\n```"
            yield item.docstring.value if item.docstring else ""
            if item.is_class and (lines := list(_member_lines(item))):
                yield "\n".join(lines)
