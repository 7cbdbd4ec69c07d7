"""`handrail marketplace`."""

from __future__ import annotations

import json
import os
from pathlib import Path

import click

from handrail import HandrailError, Registry
from handrail.cli import Invocation, Result, printable
from handrail.state import digest, write_atomic
from handrail_kit.hosts.facts import hosts_with
from handrail_kit.hosts.roles import Marketplace
from handrail_kit.hosts.setups import setup_for
from handrail_kit.json_data import read_json, table_in

RECORD = ".handrail-marketplace.json"
"""The file in the marketplace that holds the digest of each file that Handrail wrote."""


@click.command()
@click.argument("folder")
@click.pass_obj
def marketplace(invocation: Invocation, folder: str) -> Result:
    """Write a marketplace into FOLDER, with the hooks and skills that `install` would give."""
    context = invocation.context
    root = context.resolve(folder)
    skills = [skill for skill in Registry(context).skills if not skill.enrolled_only]
    by_host = {
        name: host.plugin_files(setup_for(context, host, "plugin"), skills)
        for name, host in hosts_with(context, Marketplace).items()
    }
    if not by_host:
        raise HandrailError("no_host", "No installed hostspec has a plugin format.")
    files = {
        path.as_posix(): text.encode(errors="surrogateescape")
        for each in by_host.values()
        for path, text in each.items()
    }
    try:
        _update_folder(root, files)
    except OSError as error:
        message = f"{error.filename} cannot be written: {error.strerror}."
        raise HandrailError("cannot_write", message, "Name another folder.") from error
    told = f"Wrote a marketplace for {' and '.join(by_host)} to {printable(root)}."
    step = "Add it with the host's `plugin marketplace add`, then install handrail@handrail."
    return Result({"path": root, "hosts": list(by_host), "files": list(files)}, f"{told}\n{step}")


def _update_folder(root: Path, files: dict[str, bytes]) -> None:
    """Only files that an earlier run wrote, and that nobody has edited, are replaced or removed."""
    earlier = table_in(read_json(root / RECORD), "files")
    paths = {name: Path(os.path.realpath(root / name)) for name in {*files, *earlier}}
    found = {name: digest(path.read_bytes()) for name, path in paths.items() if path.is_file()}
    for name, content in files.items():
        is_foreign = found.get(name) not in (None, earlier.get(name), digest(content))
        if is_foreign or not paths[name].is_relative_to(root):
            message = f"{root / name} is not as Handrail wrote it. Nothing was changed."
            raise HandrailError("would_overwrite", message, "Move it away, or name another folder.")
    for name in found.keys() - files.keys():
        if found[name] == earlier[name] and paths[name].is_relative_to(root):
            paths[name].unlink()
    for name, content in files.items():
        paths[name].parent.mkdir(parents=True, exist_ok=True)
        write_atomic(paths[name], content)
    record = {"version": 1, "files": {name: digest(content) for name, content in files.items()}}
    write_atomic(root / RECORD, json.dumps(record, indent=2) + "\n")
