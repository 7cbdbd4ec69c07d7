"""The functions, classes and modules that the code itself defines."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import MutableMapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

from tree_sitter import Node

from handrail_code.values import Value


class Ended(Enum):
    """The value of a statement after which the rest of its block does not run."""

    BLOCK = "return, raise, break or continue"
    PROGRAM = "exit"


@dataclass(eq=False)
class Module:
    """One piece of source: the code that is run, or a file that it imports."""

    file: Path | None
    name: str = ""
    """The file's name as messages show it. It is empty for code that is part of the command."""
    depth: int = 0
    """The number of imports that lead to it."""


@dataclass(eq=False)
class Function:
    parameters: list[Node]
    body: Node | None
    scope: ChainMap[str, Value]
    """The variables that were visible where it was defined."""
    module: Module
    name: str = ""
    decorators: str = ""
    receiver: Namespace | None = None
    """For a method that was looked up on an object, that object."""


@dataclass(eq=False)
class Namespace:
    """A module, a class or an instance."""

    members: MutableMapping[str, Value] = field(default_factory=dict)
    parents: Sequence[Namespace] = ()
    """A class's base classes, or an instance's class."""
    is_module: bool = False

    def get(self, name: str) -> Value:
        """A member, or None if there is none with this name."""
        if name in self.members:
            return self.members[name]
        inherited = (parent.get(name) for parent in self.parents)
        return next((value for value in inherited if value is not None), None)
