"""What stays on disk after `handrail uninstall`, and how to remove it."""

import sys
from collections.abc import Iterator
from pathlib import Path

from handrail import Check, Context
from handrail.state import config_dir, data_dir, state_dir


def leftover_checks(context: Context) -> Iterator[Check]:
    folders = (
        ("records", state_dir(), "holds the logs and checkpoints", "once you need no undo"),
        ("settings", config_dir(), "holds your policy and packs", "if you will not come back"),
        ("hook client", data_dir() / "client", "is used by running agents", "once they have ended"),
    )
    for name, folder, purpose, when in folders:
        if folder.exists():
            yield Check(name, "info", f"{context.name(folder)} {purpose}.", f"Delete it {when}.")
    where = context.name(Path(sys.prefix))
    yield Check("program", "info", f"Handrail itself is in {where}.", _removal_step(context))
    for path in (context.root / "handrail.toml", context.root / ".handrail"):
        if path.exists():
            step = "Remove it with git if your team no longer uses Handrail."
            yield Check("project", "info", f"{context.name(path)} belongs to the project.", step)


def _removal_step(context: Context) -> str:
    environment = Path(sys.prefix).resolve()
    if (environment / "uv-receipt.toml").exists():
        return "Run `uv tool uninstall handrail`."
    if (environment / "pipx_metadata.json").exists():
        return "Run `pipx uninstall handrail`."
    if environment == (context.home / ".local/share/handrail/venv").resolve():
        return "Delete that folder, and the link ~/.local/bin/handrail."
    return f"Run `{sys.executable} -m pip uninstall handrail`."
