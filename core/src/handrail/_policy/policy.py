"""The policy: several validated files, merged section by section on demand."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar, cast

from handrail._caching import cached_property
from handrail._errors import HandrailError
from handrail._plugins import Plugins
from handrail._policy.layers import Layer, Lock, Loosening
from handrail._policy.merging import Merged, direction_of, key_of, merge, weakens
from handrail._policy.parsing import installed_sections, parse
from handrail._policy.sections import General, Level, Section, rank
from handrail._workspace import Workspace

S = TypeVar("S", bound=Section)


class Policy:
    """The settings that result from a stack of policy files. Get it from `context.policy`."""

    def __init__(
        self,
        plugins: Plugins,
        layers: tuple[Layer, ...],
        problems: tuple[HandrailError, ...] = (),
        places: tuple[Path, ...] = (),
    ) -> None:
        self._plugins = plugins
        self.layers = layers
        """The valid files, in the order in which they are applied."""
        self.problems = problems
        """An error for each broken file. Its last valid content, if any, is among the layers."""
        self.places = places
        """Every file that was looked for, whether or not it exists. An include may be a glob."""
        self._parsed = [parse(plugins, layer.path, layer.content) for layer in layers]
        self._merged: dict[type[Section], Merged] = {}

    def with_layers(self, layers: Iterable[Layer]) -> Policy:
        """Return the policy that other files would give. Raises if one of them is not valid."""
        return Policy(self._plugins, tuple(layers))

    @cached_property
    def sections(self) -> dict[str, type[Section]]:
        """Every installed section by name. The keys at the top of the file come first, as ""."""
        return installed_sections(self._plugins)

    def section(self, section: type[S]) -> S:
        """Return the values in force for one section."""
        return cast(S, self._merge(section).values)

    def given(self, section: type[S]) -> list[tuple[Layer, S]]:
        """Return what each file says in a section, in order, whether or not it is in force."""
        pairs = zip(self.layers, self._parsed, strict=True)
        name = section.section
        return [(layer, cast(S, parsed[name])) for layer, parsed in pairs if name in parsed]

    @cached_property
    def general(self) -> General:
        """The values of the keys at the top of the file."""
        return self.section(General)

    def is_locked(self, name: str = "*") -> bool:
        """Return whether a machine-wide policy forbids loosening a rule, or rules in general."""
        return self._lock is not None and self._lock.covers(name)

    @cached_property
    def _lock(self) -> Lock | None:
        pairs = zip(self.layers, self._parsed, strict=True)
        managed = [values for layer, parsed in pairs if layer.managed for values in parsed.values()]
        if not managed:
            return None
        tops = [values for values in managed if isinstance(values, General)]
        keys = {
            key_of(type(values), name) for values in managed for name in values.model_fields_set
        }
        return Lock(tuple(glob for top in tops for glob in top.unlocked), frozenset(keys))

    def level(self, env: Mapping[str, str]) -> Level:
        """Return the policy's level, or the one in `HANDRAIL_LEVEL` if that is stricter."""
        requested = env.get("HANDRAIL_LEVEL", "").strip().lower()
        levels = [self.general.level, *(level for level in Level if level == requested)]
        return max(levels, key=rank)

    def sources(self, section: type[Section]) -> dict[str, list[Path]]:
        """Return the files that make up each value that is not a default."""
        return self._merge(section).sources

    def origins(self, section: type[Section]) -> dict[str, Path]:
        """Return the last file that changed each value that is not a default."""
        return {name: paths[-1] for name, paths in self.sources(section).items()}

    @cached_property
    def loosenings(self) -> list[Loosening]:
        """Every part of the project's files that the `Tighter` marks do not show to tighten."""
        found = [each for section in self._used for each in self._merge(section).loosenings]
        return sorted(found, key=lambda loosening: loosening.key)

    def listed_loosenings(self, context: Workspace) -> list[Loosening]:
        """Return the loosenings to show to people, after `Section.loosening_part` narrowed them."""
        listed = []
        for loosening in self.loosenings:
            table, _, key = loosening.key.rpartition(".")
            part = self.sections[table].loosening_part(key, loosening.value, context)
            if part is not None:
                listed.append(replace(loosening, value=part))
        return listed

    def weakened_in(self, other: Policy) -> list[str]:
        """Return the keys that this policy's project files tighten and `other` leaves looser."""
        keys = []
        for section in self._used:
            old, new = self._as_if_trusted(section), other._as_if_trusted(section)
            for name in self._set_by_project(section):
                if weakens(getattr(old, name), getattr(new, name), direction_of(section, name)):
                    keys.append(key_of(section, name))
        return sorted(keys)

    @property
    def _used(self) -> set[type[Section]]:
        return {type(values) for parsed in self._parsed for values in parsed.values()}

    def _set_by_project(self, section: type[Section]) -> set[str]:
        given = [values for layer, values in self.given(section) if layer.from_project]
        return {name for values in given for name in values.model_fields_set}

    def _as_if_trusted(self, section: type[Section]) -> Section:
        given = [(replace(layer, trusted=True), values) for layer, values in self.given(section)]
        return merge(section, given).values

    def _merge(self, section: type[Section]) -> Merged:
        if section not in self._merged:
            self._merged[section] = merge(section, list(self.given(section)), self._lock)
        return self._merged[section]
