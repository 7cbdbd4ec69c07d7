"""Everything that a plugin may know about one request."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from handrail import _watch, limits
from handrail._caching import cached_property, kept_path
from handrail._effects import Delete, Effect, Opaque, Read, Run, Script, Write
from handrail._errors import HandrailError, blame
from handrail._events import Event, EventKind, ToolCall
from handrail._files import Change, collect_changes
from handrail._offers import Check, Occasion
from handrail._plugins import Plugins, call
from handrail.git import Repository
from handrail.state import Store, digest

if TYPE_CHECKING:
    from handrail._decisions import Decision, Finding
    from handrail._offers import RuleInfo
    from handrail.hosts import Host
    from handrail.settings import Level, Loosening, Policy, Section

E = TypeVar("E", bound=Effect)
S = TypeVar("S", bound="Section")
T = TypeVar("T")
POLICY_FILE = "handrail.toml"


class Context:
    """One event or one command, with its own directory and environment.

    Everything is worked out on first use and kept for this request only.
    """

    def __init__(
        self, plugins: Plugins, event: Event, env: Mapping[str, str], *, dry_run: bool = False
    ) -> None:
        self.plugins = plugins
        self.event = event
        """For a command, an event of the kind `other`."""
        self.env = env
        self.cwd = kept_path(os.path.realpath(event.cwd))
        self.decision_id = os.urandom(4).hex()
        """The id that this event's decision will have."""
        self.dry_run = dry_run
        """Set for `check`, `explain` and replays: judge as ever, but store and use up nothing."""
        self.looked_at: list[str] = []
        """What gates examined, in words, for `explain`. Append to it."""
        self.faults: list[HandrailError] = []
        """Failures that must not let a call through."""
        self.asking = "core"
        """The plugin whose effects hook is running, to be blamed if it hangs."""
        self._repositories: dict[Path, Repository] = {}
        self._kept: dict[Callable[[Context], Any], Any] = {}

    @cached_property
    def home(self) -> Path:
        return kept_path(os.path.realpath(self.env.get("HOME") or Path.home()))

    @cached_property
    def repo(self) -> Repository | None:
        """The git worktree that holds `cwd`."""
        return self.repository_at(self.cwd)

    def require_repo(self) -> Repository:
        """`repo`, for a command that cannot do without one."""
        if self.repo is None:
            hint = "Run `git init`, or name one with --cwd."
            raise HandrailError("not_a_repository", f"{self.cwd} is not in a git repository.", hint)
        return self.repo

    def repository_at(self, path: Path) -> Repository | None:
        """The innermost worktree that holds `path`. Gates share it, and so its one status."""
        found, named = Repository.find(path), self._repository_from_env
        if named and path.is_relative_to(named.root):
            is_inner = found is not None and named.root in found.root.parents
            found = found if is_inner else named
        return found and self._repositories.setdefault(found.root, found)

    @cached_property
    def _repository_from_env(self) -> Repository | None:
        return Repository.named_by(self.env, self.cwd)

    @cached_property
    def root(self) -> Path:
        """The project: the worktree, else the nearest folder with a policy file, else `cwd`."""
        if self.repo:
            return self.repo.root
        folders = (self.cwd, *self.cwd.parents)
        return next((f for f in folders if os.path.isfile(f / POLICY_FILE)), self.cwd)

    def resolve(self, spelled: str | os.PathLike[str]) -> Path:
        """The real path that a tool or a user means by `spelled`."""
        text = os.fspath(spelled)
        if text == "~" or text.startswith("~/"):
            text = f"{self.home}{text[1:]}"
        return Path(os.path.realpath(self.cwd / text))

    def is_temporary(self, path: Path) -> bool:
        """Whether a real path is in a temp folder, and not in a project or home that lies there."""
        names = ("/tmp", "/var/tmp", "/dev/shm", self.env.get("TMPDIR") or "/tmp")
        folders = [Path(os.path.realpath(name)) for name in names]
        own = (self.home, *(self.repo.worktrees if self.repo else [self.root]))
        return any(
            folder in path.parents
            and not any(path.is_relative_to(p) and folder in p.parents for p in own)
            for folder in folders
            if folder not in (self.home, folder.parent)
        )

    def name(self, path: Path) -> str:
        """A path as messages show it: relative to the project, or to the home, with `/`."""
        for folder, prefix in ((self.root, ""), (self.home, "~/")):
            if path != folder and path.is_relative_to(folder):
                return prefix + path.relative_to(folder).as_posix()
        return path.as_posix()

    @cached_property
    def effects(self) -> tuple[Effect, ...]:
        """All that the tool call would do, in order."""
        tool = self.event.tool
        return tuple(e for effect in tool.effects for e in self._expand(effect, 0)) if tool else ()

    def effects_of(self, kind: type[E]) -> list[E]:
        return [effect for effect in self.effects if isinstance(effect, kind)]

    def _expand(self, effect: Effect, depth: int) -> Iterator[Effect]:
        if depth > limits.NESTING:
            raise limits.too_deep()
        if isinstance(effect, Script) and len(effect.source) > limits.COMMAND_BYTES:
            raise limits.over_limit("The command", "1 MiB")
        yield effect
        following: list[Effect] = []
        for implementation in self.plugins.implementing("handrail_effects"):
            self.asking = implementation.plugin_name
            if _watch.announce:
                _watch.announce(self.asking)
            try:
                following += call(implementation, effect=effect, context=self)
            except HandrailError as error:
                self.faults.append(error)
        for consequence in following:
            yield from self._expand(consequence, depth + 1)

    @cached_property
    def changes(self) -> list[Change]:
        """The files on this machine whose content the call would change, one entry each."""
        return collect_changes(self.effects)

    @cached_property
    def read_only(self) -> bool:
        """Whether the call is known to change no file on this machine."""
        tool = self.event.tool
        if tool is None:
            return True
        if tool.kind in ("mcp", "other") or (tool.kind == "shell" and len(self.effects) < 2):
            return False
        return not any(
            isinstance(effect, Write | Delete | Opaque)
            or (isinstance(effect, Run) and not effect.described)
            for effect in self.effects
        )

    @cached_property
    def policy(self) -> Policy:
        from handrail.settings import load_policy

        return load_policy(self)

    @property
    def loosenings(self) -> list[Loosening]:
        """What the project's files loosen, trusted or not."""
        return self.policy.listed_loosenings(self)

    def settings(self, section: type[S]) -> S:
        """The values in force for one section of `handrail.toml`."""
        return self.policy.section(section)

    @cached_property
    def level(self) -> Level:
        return self.policy.level(self.env)

    @property
    def enrolled(self) -> bool:
        """Whether `handrail init` was run in this project."""
        return self.policy.general.enrolled

    def trusts(self, path: Path, content: bytes | None = None) -> bool:
        """Whether a person has trusted this file of the project as it now is."""
        from handrail.settings import Trust

        return Trust(self).holds(path, content)

    def session_store(self, name: str) -> Store:
        """A plugin's state for the agent's session."""
        return Store(f"sessions/{digest(self.event.session_id)}/{name}")

    def project_store(self, name: str) -> Store:
        """A plugin's state for this worktree, kept outside it."""
        return Store(f"projects/{digest(str(self.root))}/{name}")

    def once(self, compute: Callable[[Context], T]) -> T:
        """`compute(self)`, worked out once for this request."""
        if compute not in self._kept:
            self._kept[compute] = compute(self)
        kept: T = self._kept[compute]
        return kept

    @cached_property
    def hosts(self) -> dict[str, Host]:
        return {host.name: host for host in self.offers("handrail_hosts")}

    def offers(self, hook: str) -> list[Any]:
        """All that working plugins give for a hook without arguments."""
        return [offer for _, offer in self.plugins.offers(hook)]

    def ask(self, hook: str, **arguments: object) -> list[Any]:
        """All that plugins give for a hook in this context. Raises if one of them fails."""
        implementations = self.plugins.implementing(hook)
        return [a for each in implementations for a in call(each, context=self, **arguments)]

    def health(self, occasion: Occasion) -> list[Check]:
        """The installation's and every plugin's lines for an occasion."""
        checks: list[Check] = []
        if occasion in ("status", "doctor", "report"):
            from handrail._install.health import installation_checks

            checks += installation_checks(self, occasion)
        for implementation in self.plugins.implementing("handrail_health"):
            try:
                checks += call(implementation, occasion=occasion, context=self)
            except HandrailError as error:
                checks.append(Check(implementation.plugin_name, "fail", error.message, error.hint))
        return checks

    @property
    def can_redact(self) -> bool:
        """Whether a redactor is installed. Without one, keep commands and content out of logs."""
        return bool(self.plugins.implementing("handrail_redact"))

    def redact(self, text: str) -> str:
        """`text` with its secret values masked."""
        for implementation in self.plugins.implementing("handrail_redact") if text else ():
            try:
                (text,) = call(implementation, text=text, context=self)
            except (HandrailError, ValueError):
                return "[withheld: the redactor failed]"
        return text

    def redact_lines(self, text: str, margin: int = 0) -> str:
        """`text` masked, with every line left in its place. A diff has a `margin` of 1."""
        lines = text.split("\n")
        bodies = [line[margin:] for line in lines]
        masked = self.redact("\n".join(bodies)).split("\n")
        if len(masked) != len(lines):  # A secret spans lines, and each looks harmless alone.
            kept = set(masked)
            alone = (body if body in kept else self.redact(body) for body in bodies)
            masked = [body if body in kept else "[redacted]" for body in alone]
        return "\n".join(line[:margin] + body for line, body in zip(lines, masked, strict=True))

    def derive(self, event: Event | None = None, *, dry_run: bool = True) -> Context:
        """A fresh context with the same plugins and environment, for another event."""
        event = event or Event(kind=EventKind.OTHER, cwd=self.cwd)
        return Context(self.plugins, event, self.env, dry_run=dry_run)

    def decide(self) -> Decision:
        """Put this context's event to the gates."""
        from handrail._dispatch import judge

        return _watch.perform(judge(self))

    def rules(self) -> dict[str, RuleInfo]:
        """The rules that the gates list, by id."""
        listers = (getattr(gate, "rules", None) for gate in self.offers("handrail_gates"))
        return {rule.id: rule for lister in listers if lister for rule in lister(self)}

    def amended(self, findings: list[Finding]) -> list[Finding]:
        """Findings made outside `decide`, as in a scan, after the policy's overrides."""
        from handrail._dispatch import amend

        faults: list[HandrailError] = []
        findings = _watch.perform(amend(self, findings, "handrail_amend", faults))
        if faults:
            raise faults[0]
        return findings

    def withholds(self, *paths: Path) -> str:
        """Why an agent may not read these files; empty if it may. Ask before showing content."""
        tool = ToolCall(name="Read", kind="read", effects=tuple(Read(path=p) for p in paths))
        decision = self.derive(Event(kind=EventKind.BEFORE_TOOL, cwd=self.cwd, tool=tool)).decide()
        return decision.reason if decision.verdict.stops else ""

    def has_command(self, name: str) -> bool:
        return any(command.name == name for command in self.plugins.commands)

    def call(self, *argv: str) -> Any:
        """Run another plugin's command in this process and give the `data` of its `--json`.

        Raises `HandrailError`, with the code `unknown_command` if it is not installed.
        """
        from handrail.cli import call_command

        try:
            return call_command(self, argv)
        except Exception as error:
            raise blame(argv[0], error) from error
