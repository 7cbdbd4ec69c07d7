"""The detector together with a project's own rules and suppressions."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from handrail import (
    Context,
    EventKind,
    Finding,
    HandrailError,
    SourceFile,
    Verdict,
    as_text,
    lazy_pattern,
)
from handrail.state import digest, refuse_special
from handrail_kit.file_classes import PROSE, SAMPLES, TESTS, THIRD_PARTY
from handrail_kit.globs import path_matches
from handrail_secrets import CONFIG_FILE, IGNORE_FILE, configs, detect, generated
from handrail_secrets.kinds import GENERIC, MARKED, NAMED, SECRET_FILE, WEAK, Secret
from handrail_secrets.leaks import Leak, locate
from handrail_secrets.settings import Secrets
from handrail_secrets.versions import changed_part

if TYPE_CHECKING:
    from handrail_secrets.gitleaks import Allowlist, Rule

MOST_EXTENDS = 4
ADVICE = "Read it from the environment or a git-ignored .env instead."
_MORE_SAMPLES = lazy_pattern(
    r"[/_-]doc(s|umentation)?([_-]\w+)?/|/\.yarn/(releases|plugins)/|^/samples?/"
    r"|[.-][Tt]ests?/|[a-z]Tests?(/|\.(java|kt|cs|swift|php)$)"  # As in Gradle, .NET and Xcode.
)
_LOCKFILE = r"(\.lock|\.lockfile|-lock\.json|-lock\.yaml|shrinkwrap\.json|go\.sum|\.lock\.hcl)$"
BUILT_IN = {*(kind.id for kind in MARKED), *(kind.id for kind in NAMED), *detect.VENDORLESS}
BUILT_IN |= {*WEAK, SECRET_FILE}
ALWAYS_DOUBTFUL = (*WEAK, "django-development-key")
_DOUBTFUL_IN_SAMPLES = (*detect.VENDORLESS, "jwt", "laravel-app-key", SECRET_FILE)


class Scanner:
    """In a hook, an untrusted file of the project can add rules but suppress nothing."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.rules: list[Rule] = []
        self.allowlists: list[tuple[str | None, Allowlist]] = []
        self.disabled: set[str] = set()
        self.ignored: dict[tuple[str, ...], list[str]] = {}
        self.files: list[Path] = []
        self.untrusted: list[Path] = []
        self.problem: HandrailError | None = None
        try:
            self._read_ignores(context.root / IGNORE_FILE)
            self._read_config()
        except HandrailError as error:
            self.problem = error

    def _content(self, path: Path) -> tuple[bytes, bool]:
        """A suppression file's content, and whether it is trusted to suppress findings."""
        context = self.context
        try:
            refuse_special(path)
            content = path.read_bytes()
        except OSError as error:
            raise HandrailError("io", f"{path} cannot be read: {error.strerror}.") from error
        self.files.append(path)
        trusted = context.event.kind is EventKind.OTHER or context.trusts(path, content)
        if not (trusted or context.policy.is_locked("secrets.*")):
            self.untrusted.append(path)
        return content, trusted

    def _read_ignores(self, path: Path) -> None:
        if not os.path.isfile(path):
            return
        content, trusted = self._content(path)
        if not trusted:
            return
        for entry in as_text(content).splitlines():
            parts = entry.strip().replace("\\", "/").split(":")
            if len(parts) in (3, 4) and not parts[0].startswith("#"):
                commit, name, rule, line = ["", *parts][-4:]
                self.ignored.setdefault((commit, name.removeprefix("./"), line), []).append(rule)

    def _read_config(self) -> None:
        env, root = self.context.env, self.context.root
        path = root / (env.get("GITLEAKS_CONFIG") or CONFIG_FILE)
        if env.get("GITLEAKS_CONFIG_TOML") and not env.get("GITLEAKS_CONFIG"):
            self._add(Path("GITLEAKS_CONFIG_TOML"), env["GITLEAKS_CONFIG_TOML"].encode(), True, 0)
        elif env.get("GITLEAKS_CONFIG") or os.path.isfile(path):
            content, trusted = self._content(path)
            self._add(path, content, trusted or not path.is_relative_to(root), 0)

    def _add(self, path: Path, content: bytes, trusted: bool, depth: int) -> None:
        from handrail_secrets import gitleaks

        config = gitleaks.parse(path, content)
        for rule in config.rules:
            if trusted or rule.id not in BUILT_IN:
                self.allowlists += [(rule.id, allowlist) for allowlist in rule.allowlists]
            if not any(rule.id == known.id and known.regex for known in self.rules):
                self.rules.append(rule)
        if trusted:
            self.allowlists += [(None, allowlist) for allowlist in config.allowlists]
            self.disabled |= set(config.extend.disabledrules)
        if config.extend.path:
            base = self.context.root / config.extend.path
            if depth >= MOST_EXTENDS or not os.path.isfile(base):
                raise gitleaks.broken(path, f"it extends {base}, which is missing or extends it")
            content, base_trusted = self._content(base)
            self._add(base, content, trusted and base_trusted, depth + 1)

    def leaks(self, name: str, data: bytes, commit: str | None = None) -> list[Leak]:
        """The leaks that no configuration suppresses, including those marked `gitleaks:allow`."""
        spans = [(s.start, s.end, s.kind, b"") for s in self._built_in(name, data)]
        if self.rules:
            lowered = data.lower()
            spans += [
                (s, e, r.id, m) for r in self.rules for s, e, m in r.spans(name, data, lowered)
            ]
        if not spans or self.exempts(self.context.root / name):
            return []
        leaks = list(locate(name, data, commit, spans))
        kept = [
            leak
            for leak in leaks
            if self._has_companions(leak, leaks) and not self._is_suppressed(leak)
        ]
        kept.sort(key=lambda leak: (leak.line, leak.column, self._precedence(leak)))
        return list({(leak.line, leak.column): leak for leak in kept}.values())

    def _precedence(self, leak: Leak) -> tuple[bool, bool, bool]:
        """The highest names a value that several rules find, so that a new rule never softens."""
        return not is_doubtful(leak), self._is_locked(leak), leak.kind not in BUILT_IN

    def _is_locked(self, leak: Leak) -> bool:
        return leak.kind in BUILT_IN and self.context.policy.is_locked(f"secrets.{leak.kind}")

    def _built_in(self, name: str, data: bytes) -> list[Secret]:
        if self.context.event.kind is not EventKind.OTHER:
            return detect.find(data)
        found, by_name = detect.find(data, weak=True), list(configs.find(name, data))
        words = [] if _is_quiet_folder(name.rpartition("/")[0]) else generated.candidates(data)
        if not (found or by_name or words):
            return []
        certain = [secret for secret in found if secret.kind not in WEAK]
        secrets = detect.with_others(certain, by_name)
        if _is_quiet(name):
            return secrets
        secrets = detect.with_others(secrets, found)
        return detect.with_others(secrets, generated.secrets_among(words, data))

    def exempts(self, path: Path) -> bool:
        return path_matches(path, self.context.settings(Secrets).allow_paths, self.context)

    def _has_companions(self, leak: Leak, leaks: list[Leak]) -> bool:
        rule = next((rule for rule in self.rules if rule.id == leak.kind), None)
        if rule is None or leak.kind in BUILT_IN:
            return True
        return not rule.skipreport and all(
            any(companion.accompanies(leak, other) for other in leaks)
            for companion in rule.required
        )

    def _is_suppressed(self, leak: Leak) -> bool:
        if leak.kind == GENERIC and re.search(_LOCKFILE, leak.name):
            return True
        if self._is_locked(leak):
            return False
        places = ((commit, leak.name, str(leak.line)) for commit in ("", leak.commit or ""))
        ignored = [rule for place in places for rule in self.ignored.get(place, ())]
        return (
            leak.kind in self.disabled
            or any(self._is_ignored_as(leak, rule) for rule in ignored)
            or any(
                (rule is None or leak.matches_rule(rule)) and allowlist.allows(leak)
                for rule, allowlist in self.allowlists
            )
        )

    def _is_ignored_as(self, leak: Leak, rule: str) -> bool:
        """gitleaks may know a value by another id, so only two different vendors' ids conflict."""
        vendors = BUILT_IN.union(own.id for own in self.rules).difference(detect.VENDORLESS, WEAK)
        return rule == leak.kind or not {rule, leak.kind} <= vendors

    def added(self, name: str, data: bytes, before: bytes, commit: str | None = None) -> list[Leak]:
        """The leaks whose values the earlier content did not have."""
        # A project's own rule may match any amount of text, so it needs the whole file.
        if before and not self.rules and not self._built_in(name, changed_part(data, before)):
            return []
        leaks = self.leaks(name, data, commit)
        if not (leaks and before):
            return leaks
        old = {leak.value for leak in self.leaks(name, before)}
        return [leak for leak in leaks if leak.value not in old]


def is_doubtful(leak: Leak) -> bool:
    """Whether it only deserves a warning. Tests and docs are full of made-up values."""
    is_made_up = leak.kind in _DOUBTFUL_IN_SAMPLES and _is_sample(leak.name)
    return is_made_up or leak.kind in ALWAYS_DOUBTFUL


@lru_cache(maxsize=1024)
def _is_quiet_folder(folder: str) -> bool:
    """Judging each file's name would take longer than searching the file."""
    return _is_sample(f"{folder}/")


def _is_quiet(name: str) -> bool:
    """Whether the weak kinds would only be noise in this file."""
    return _is_sample(name) or configs.is_translation(name) or bool(re.search(_LOCKFILE, name))


def _is_sample(name: str) -> bool:
    """Copies of other projects count too, since a value in them is not this project's secret."""
    plain = name.replace("templates/", "")  # A chart's or a site's templates get deployed.
    in_sample = any(files.matches(plain) for files in (TESTS, PROSE, SAMPLES, THIRD_PARTY))
    return in_sample or bool(_MORE_SAMPLES.search(f"/{name}"))


def check_files(files: Iterable[SourceFile], context: Context) -> Iterator[Finding]:
    scanner = context.once(Scanner)
    if scanner.problem:
        raise scanner.problem
    if context.event.kind is EventKind.OTHER:
        detect.find(b"", weak=True)  # A scan's workers then inherit the automaton.
    for file in files:
        for leak in scanner.added(file.name, file.data, file.before or b"", file.commit):
            if not leak.allowed_inline:
                yield Finding(
                    f"secrets.{leak.kind}",
                    Verdict.WARN if is_doubtful(leak) else Verdict.DENY,
                    f"A credential ({leak.kind}) is in this file.",
                    f"{ADVICE} If it was ever shared, revoke it.",
                    path=file.name,
                    line=leak.line,
                    column=leak.column,
                    commit=file.commit,
                    fingerprint=digest(leak.value, 32),
                )
