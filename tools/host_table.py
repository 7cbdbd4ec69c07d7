"""Writes what each host can enforce into docs/hosts.md, from the installed hostspecs."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from handrail._loading import load_plugins
from handrail.hosts import Adapter

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/hosts.md"
GENERATED = re.compile(r"(?s)(<!-- tools/host_table.py -->\n).*(<!-- end -->)")
MOMENTS = {"session_start": "start", "before_compact": "compaction"}


def yes(value: object) -> str:
    return "yes" if value else "no"


def listed(words: Iterable[str]) -> str:
    return ", ".join(MOMENTS.get(word, word).replace("_", " ") for word in words) or "no"


COLUMNS: dict[str, Callable[[Adapter], str]] = {
    "Host": lambda host: f"{host.title} (`{host.name}`)",
    "Really run": lambda host: host.capabilities.tested_with or "no, follows its docs",
    "Asks the user": lambda host: yes(host.capabilities.asks),
    "Stops the call on a timeout": lambda host: yes(host.capabilities.fails_closed),
    "Makes a turn go on": lambda host: yes(host.capabilities.continues_at_stop),
    "Takes guidance at": lambda host: listed(host.capabilities.context_events),
    "Masks the output of": lambda host: listed(host.capabilities.replaces_output),
}


def current_page() -> str:
    names = [folder.parent.name for folder in ROOT.glob("hostspecs/*/payloads")]
    hosts = [host for _, host in load_plugins(only=names).collect("handrail_hosts")]
    hosts.sort(key=lambda host: host.name)
    rows = [list(COLUMNS), ["---"] * len(COLUMNS)]
    rows += [[cell(host) for cell in COLUMNS.values()] for host in hosts]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    lines += ["", "What each host cannot enforce:", ""]
    lines += [f"- **{host.title}.** {' '.join(host.capabilities.limits)}" for host in hosts]
    table = "\n".join(lines)
    return GENERATED.sub(lambda found: f"{found[1]}{table}\n{found[2]}", PAGE.read_text("utf-8"))


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
