"""Works out whose volumes `docker compose down` would remove, and records that as facts."""

from __future__ import annotations

import posixpath
from typing import Any

from handrail import Unknown
from handrail_kit.json_data import table_in
from handrail_kit.yaml_text import load_yaml
from handrail_shell.call import Call
from handrail_shell.drafts import Draft
from handrail_shell.programs.config_files import text_of

_Document = dict[str, Any]
_USUAL_NAMES = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")
_SELECTING_OPTIONS = ("-f", "--file", "-p", "--project-name", "--project-directory")
_MOST_FILES = 20
_LOOK_BACK = 200


def down(call: Call) -> None:
    """Set these facts, where they hold.

    `compose_volumes=unnamed`: the files declare no volume that Compose would remove by name.
    `compose_project`: a name for a stack that shares no volume with the files beside it.
    `compose_started`: the name of a stack other than the usual one, if the script has started it.
    """
    paths = _files(call)
    documents = [_document(call, path) for path in paths]
    readable = [document for document in documents if document is not None]
    if not paths or len(readable) < len(paths) or any(map(_includes_others, readable)):
        return
    volumes = [volume for document in readable for volume in _own_volumes(document).values()]
    if all(readable) and not volumes:
        call.add_fact("compose_volumes", "unnamed")
    if any(isinstance(volume, dict) and "name" in volume for volume in volumes):
        return  # A volume with a fixed name is the same in every project.
    name = call.value("-p", "--project-name") or _variable(call, "COMPOSE_PROJECT_NAME")
    is_usual = name == call.shell.context.root.name
    if not name and len(paths) == 1 and (name := _name_of_file(call, paths[0], readable[0])):
        call.add_fact("compose_project", name)
        is_usual = posixpath.basename(paths[0]) in _USUAL_NAMES
    if name and not is_usual and _was_started(call):
        call.add_fact("compose_started", name)


def _variable(call: Call, name: str) -> str | None:
    value: str | None = call.record_run().get("env").get(name)
    return value or call.shell.context.env.get(name)


def _files(call: Call) -> list[str]:
    """The paths of the Compose files. The list is empty if they are not all known."""
    names = call.values("-f", "--file")
    if not names and (listed := _variable(call, "COMPOSE_FILE")):
        names = [] if isinstance(listed, Unknown) else listed.split(":")
    elif not names and not _may_select_other_files(call):
        names = [name for name in _USUAL_NAMES if call.exists(name)]
        overrides = (name.replace(".", ".override.") for name in _USUAL_NAMES)
        names += filter(call.exists, overrides) if names else ()
    paths = [path for name in names[:_MOST_FILES] if (path := call.on_disk(name))]
    return paths if len(paths) == len(names) else []


def _may_select_other_files(call: Call) -> bool:
    return call.has("--project-directory", "--env-file") or "COMPOSE_" in (
        text_of(call, ".env") or ""
    )


def _name_of_file(call: Call, path: str, document: _Document) -> str | None:
    """A file that shares no volume with its neighbours is in effect a project of its own."""
    folder = posixpath.dirname(path)
    neighbours = {f"{folder}/{name}" for name in call.disk.glob(folder, "*compose*.y*ml")} - {path}
    if "name" in document or len(neighbours) > _MOST_FILES:
        return None
    volumes = table_in(document, "volumes").keys()
    for neighbour in neighbours:
        other = _document(call, neighbour) if volumes else {}
        if other is None or volumes & table_in(other, "volumes").keys():
            return None
    # The folders above the project say nothing about the stack.
    inside = path.removeprefix(f"{call.shell.context.root.as_posix()}/")
    return "-".join(inside.split("/")[-2 if inside == path else 0 :])


def _was_started(call: Call) -> bool:
    def stack(run: Draft) -> object:
        options = [run.get("flags").get(option) for option in _SELECTING_OPTIONS]
        variables = [run.get("env").get(name) for name in ("COMPOSE_FILE", "COMPOSE_PROJECT_NAME")]
        return run.get("family"), run.get("cwd"), options, variables

    return any(
        not {"up", "run"}.isdisjoint(run.get("operands")[:2])
        and stack(run) == stack(call.record_run())
        for run in call.shell.runs[-_LOOK_BACK:]
    )


def _document(call: Call, path: str) -> _Document | None:
    """The content of a Compose file. It is empty for a missing file and None for a bad one."""
    text = text_of(call, path)
    if text is None:
        return None if call.exists(path) else {}
    try:
        document = load_yaml(text) or {}
    except ValueError:
        return None
    return document if isinstance(document, dict) else None


def _own_volumes(document: _Document) -> _Document:
    """Compose never removes an external volume."""
    return {
        name: volume
        for name, volume in table_in(document, "volumes").items()
        if not (isinstance(volume, dict) and volume.get("external") is True)
    }


def _includes_others(document: _Document) -> bool:
    services = table_in(document, "services").values()
    return "include" in document or any(isinstance(s, dict) and "extends" in s for s in services)
