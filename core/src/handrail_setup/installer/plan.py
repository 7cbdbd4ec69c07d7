"""Works out what an install or an uninstall would change. Nothing here writes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from handrail import Context, HandrailError, Registry
from handrail.hosts import Edit, Scope, client_folder
from handrail.state import Store, digest
from handrail_setup.installer import owned
from handrail_setup.installer.client import client_files
from handrail_setup.installer.transaction import FileChange, current_text

T = TypeVar("T")


class UnreadableFile(HandrailError):
    """A file that an install must change cannot be read or parsed."""

    def __init__(self, path: Path, cause: object) -> None:
        self.path = path
        self.problem = f"{path} cannot be read: {cause}."
        hint = "Fix that file and run the command again."
        super().__init__("unreadable_settings", f"{self.problem} Nothing was changed.", hint)


def manifest() -> Store:
    """The record of what Handrail has installed on this machine. Its keys are:

    - `setups`: the options of each host and scope that is installed.
    - `files`: for each edited file, its `original` text, the `digest` of the edited text, and the
      setups that it is edited `for`.
    - `owned`: the whole files that Handrail wrote in the home.
    - `folders`: the folders that Handrail created.
    """
    return Store("installed")


class Plan:
    """The text of each affected file before and after. None stands for a missing file."""

    def __init__(self, context: Context) -> None:
        self.context = context
        empty: dict[str, Any] = {"setups": {}, "files": {}, "owned": {}, "folders": []}
        self.manifest: dict[str, Any] = empty | manifest().read()
        self.before: dict[Path, str | None] = {}
        self.after: dict[Path, str | None] = {}
        self.kept: set[Path] = set()
        """Files that are left alone because the user wrote or edited them."""
        self.guidance: set[Path] = set()
        """The files that hold no hook. The output counts them and does not list them."""
        self.changes_hooks = False
        """Whether hooks are installed or removed. Only then is the hook client rewritten."""
        self._records: dict[Scope, owned.Records] = {}

    @property
    def host_changes(self) -> list[FileChange]:
        """The changes to the files of hosts and projects."""
        changes = (FileChange(path, self.before[path], self.after[path]) for path in self.after)
        return [change for change in changes if change.before != change.after]

    def text(self, path: Path) -> str | None:
        """A file's text after the steps that were planned so far."""
        if path not in self.after:
            self.before[path] = self.after[path] = _read(current_text, path, path)
        return self.after[path]

    def _put(self, path: Path, text: str | None) -> None:
        if self.text(path) is None and text is not None:
            made = {str(folder) for folder in path.parents if not folder.exists()}
            self.manifest["folders"] = sorted(made.union(self.manifest["folders"]))
        self.after[path] = text

    def add(self, edit: Edit, owner: str) -> None:
        """Apply an edit on behalf of a setup, and remember the file's original text."""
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
        """Undo an edit. After the last setup, an untouched file gets its exact old text."""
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
        """The file's text without Handrail's entries."""
        if (text := self.text(edit.path)) is None:
            return None
        _read(str.encode, edit.path, text)  # This fails for a file that is not UTF-8.
        record = self.manifest["files"].get(str(edit.path))
        if record and record["digest"] == digest(text):
            text = record["original"]
        return text and _read(edit.remove, edit.path, text)

    def own(self, scope: Scope, group: str, files: Mapping[Path, str]) -> None:
        """Make these the whole files of a group. A file that no group needs any more is removed."""
        records, root = self.records(scope), self.context.root
        wanted = {owned.real(path): text for path, text in files.items()}
        dropped = [path for path in records if group in records[path]["for"] and path not in wanted]
        for path in [*wanted, *dropped]:
            if scope != "project" or owned.is_in_project(path, root):
                self._own(records, group, path, wanted.get(path))
            else:
                self.kept.add(path)
        if scope != "project":
            self.manifest["owned"] = {str(path): record for path, record in records.items()}
        elif records != self._project_records():
            self.guidance.add(root / owned.PROJECT_RECORD)
            self._put(root / owned.PROJECT_RECORD, owned.project_text(records, root))

    def _own(self, records: owned.Records, group: str, path: Path, text: str | None) -> None:
        """Write one file for a group, or with no `text` release it. A user's edits are kept."""
        record = records.pop(path, {"digest": "", "for": []})
        groups = set(record["for"]) - {group} if text is None else {*record["for"], group}
        current_digest, new_digest = _digest_of(self.text(path)), _digest_of(text)
        if text is None and groups:  # Another group still needs the file.
            new_digest = record["digest"]
        elif current_digest not in (None, record["digest"], new_digest):
            self.kept.add(path)
            new_digest = record["digest"]
        elif current_digest != new_digest:
            self._put(path, text)
        if groups and new_digest:
            records[path] = {"digest": new_digest, "for": sorted(groups)}

    def records(self, scope: Scope) -> owned.Records:
        """The record of the whole files that Handrail wrote in a scope."""
        if scope not in self._records:
            in_home = {Path(path): record for path, record in self.manifest["owned"].items()}
            self._records[scope] = in_home if scope != "project" else self._project_records()
        return self._records[scope]

    def _project_records(self) -> owned.Records:
        root = self.context.root
        path = root / owned.PROJECT_RECORD
        return _read(partial(owned.project_records, root=root), path, self.text(path) or "")

    def emptied_folders(self) -> Iterator[str]:
        """The folders that Handrail created for files that the plan removes."""
        for change in self.host_changes:
            if change.after is None:
                yield from set(map(str, change.path.parents)) & set(self.manifest["folders"])
                if change.path.name == "SKILL.md":  # A fresh clone has no record of this folder.
                    yield str(change.path.parent)

    def changes(self) -> list[FileChange]:
        """Every change to make. Handrail's own files come first, so no hook lacks its client."""
        own_changes = [
            FileChange(path, current_text(path), text, 0o600 if path.suffix else 0o700)
            for path, text in self._own_files().items()
        ]
        return [each for each in own_changes if each.before != each.after] + self.host_changes

    def _own_files(self) -> dict[Path, str | None]:
        files: dict[Path, str | None] = {}
        record = Registry(self.context).plugin_record
        if self.changes_hooks and self.manifest["setups"]:
            plugins = Registry(self.context).plugins
            hooks = {name: sorted(plugin.hooks) for name, plugin in plugins.items()}
            files |= client_files()
            files[record.path] = record.text(hooks)
        elif self.changes_hooks:
            # Running agents still need the client. Only the script that projects look for goes.
            files[client_folder() / "hook"] = None
            files[record.path] = record.text({})
        files[manifest().path] = manifest().text(self.manifest)
        return files


def _digest_of(text: str | None) -> str | None:
    return None if text is None else owned.text_digest(text)


def _read(reader: Callable[[Any], T], path: Path, argument: object) -> T:
    try:
        return reader(argument)
    except (ValueError, RecursionError, OSError) as error:
        cause = "it is not UTF-8" if isinstance(error, UnicodeError) else error
        raise UnreadableFile(path, cause) from error
