"""Works out what an install or an uninstall would change. Nothing here writes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from handrail import Context, HandrailError
from handrail._plugins import plugin_record
from handrail.hosts import Edit, Scope, client_folder
from handrail.state import Store, digest
from handrail_setup.installer import owned
from handrail_setup.installer.client import client_files
from handrail_setup.installer.transaction import FileChange, current_text

T = TypeVar("T")


def manifest() -> Store:
    """What we did on this machine.

    `setups`: what was installed where. `files`: each edited file's text without us, our digest,
    and the setups that it is edited `for`. `owned`: our whole files in the home. `folders`: those
    that we made.
    """
    return Store("installed")


class Plan:
    def __init__(self, context: Context) -> None:
        self.context = context
        empty: dict[str, Any] = {"setups": {}, "files": {}, "owned": {}, "folders": []}
        self.manifest: dict[str, Any] = empty | manifest().read()
        self.before: dict[Path, str | None] = {}
        self.after: dict[Path, str | None] = {}
        self.kept: set[Path] = set()
        """Files that are left alone because the user wrote or edited them."""
        self.guidance: set[Path] = set()
        """Files that hold no hook, which the output sums up."""
        self.changes_hooks = False
        """Only then does this installation become the one that the hooks run."""
        self._records: dict[Scope, owned.Records] = {}

    @property
    def host_changes(self) -> list[FileChange]:
        changes = (FileChange(path, self.before[path], self.after[path]) for path in self.after)
        return [change for change in changes if change.before != change.after]

    def text(self, path: Path) -> str | None:
        """The file as the plan leaves it so far."""
        if path not in self.after:
            self.before[path] = self.after[path] = _read(current_text, path, path)
        return self.after[path]

    def _put(self, path: Path, text: str | None) -> None:
        if self.text(path) is None and text is not None:
            made = {str(folder) for folder in path.parents if not folder.exists()}
            self.manifest["folders"] = sorted(made.union(self.manifest["folders"]))
        self.after[path] = text

    def add(self, edit: Edit, owner: str) -> None:
        path, original = edit.path, self._without(edit)
        written = _read(edit.add, path, self.text(path) or "")
        if written == (original or ""):
            self._put(path, original)
            self.manifest["files"].pop(str(path), None)
        elif written != self.text(path):
            self._put(path, written)
            record = self.manifest["files"].setdefault(str(path), {})
            owners = sorted({*record.get("for", ()), owner})
            record |= {"original": original, "digest": digest(written), "for": owners}

    def remove(self, edit: Edit, owner: str) -> None:
        """The last to leave gives back the very text from before we came, if nobody changed it."""
        path, text, original = edit.path, self.text(edit.path), self._without(edit)
        record = self.manifest["files"].pop(str(path), {})
        others = [each for each in record.get("for", ()) if each != owner]
        if text and others:
            rest = _read(edit.remove, path, text)
            self._put(path, rest)
            record = {"original": original, "digest": digest(rest), "for": others}
            self.manifest["files"][str(path)] = record
        else:
            self._put(path, original)

    def _without(self, edit: Edit) -> str | None:
        if (text := self.text(edit.path)) is None:
            return None
        _read(str.encode, edit.path, text)
        record = self.manifest["files"].get(str(edit.path))
        if record and record["digest"] == digest(text):
            text = record["original"]
        return text and _read(edit.remove, edit.path, text)

    def own(self, scope: Scope, group: str, files: Mapping[Path, str]) -> None:
        """Make these the whole files of a group. One that no group wants any more is removed."""
        records, root = self.records(scope), self.context.root
        wanted = {owned.real(path): text for path, text in files.items()}
        for path in [
            *wanted,
            *(p for p in records if group in records[p]["for"] and p not in wanted),
        ]:
            if scope == "user" or owned.is_in_project(path, root):
                self._own(records, group, path, wanted.get(path))
            else:
                self.kept.add(path)
        if scope == "user":
            self.manifest["owned"] = {str(path): record for path, record in records.items()}
        elif records != self._project_records():
            self.guidance.add(root / owned.PROJECT_RECORD)
            self._put(root / owned.PROJECT_RECORD, owned.project_text(records, root))

    def _own(self, records: owned.Records, group: str, path: Path, text: str | None) -> None:
        record, now = records.pop(path, {"digest": "", "for": []}), self.text(path)
        groups = {*record["for"], group} if text is not None else set(record["for"]) - {group}
        found, fresh = (None if each is None else owned.text_digest(each) for each in (now, text))
        if text is None and groups:
            fresh = record["digest"]
        elif found not in (None, record["digest"], fresh):
            self.kept.add(path)
            fresh = record["digest"]
        elif found != fresh:
            self._put(path, text)
        if groups and fresh:
            records[path] = {"digest": fresh, "for": sorted(groups)}

    def records(self, scope: Scope) -> owned.Records:
        if scope not in self._records:
            in_home = {Path(path): record for path, record in self.manifest["owned"].items()}
            self._records[scope] = in_home if scope == "user" else self._project_records()
        return self._records[scope]

    def _project_records(self) -> owned.Records:
        root = self.context.root
        path = root / owned.PROJECT_RECORD
        return _read(partial(owned.project_records, root=root), path, self.text(path) or "")

    def emptied_folders(self) -> Iterator[str]:
        """The folders of removed files that we made. In a clone, only each skill's own is known."""
        for path in (change.path for change in self.host_changes if change.after is None):
            made = set(map(str, path.parents)).intersection(self.manifest["folders"])
            yield from made | ({str(path.parent)} if path.name == "SKILL.md" else set())

    def changes(self) -> list[FileChange]:
        """Our own files come first, so that no hook ever lacks its client."""
        ours: dict[Path, str | None] = {}
        if self.changes_hooks:
            hooked, found = bool(self.manifest["setups"]), self.context.plugins.found.values()
            hooks = {plugin.name: sorted(plugin.hooks) for plugin in found} if hooked else {}
            # Agents that are still running need the rest, but a project's hooks must not find it.
            ours |= client_files() if hooked else {client_folder() / "hook": None}
            ours[plugin_record().path] = plugin_record().text(hooks)
        ours[manifest().path] = manifest().text(self.manifest)
        own = (
            FileChange(path, current_text(path), text, 0o600 if path.suffix else 0o700)
            for path, text in ours.items()
        )
        return [change for change in own if change.before != change.after] + self.host_changes


def _read(reader: Callable[[Any], T], path: Path, argument: object) -> T:
    try:
        return reader(argument)
    except (ValueError, RecursionError, OSError) as error:
        problem = "it is not UTF-8" if isinstance(error, UnicodeError) else error
        raise HandrailError(
            "unreadable_settings",
            f"{path} cannot be read: {problem}. Nothing was changed.",
            "Mend that file and run the command again.",
        ) from error
