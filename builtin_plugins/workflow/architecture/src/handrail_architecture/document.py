"""The map in a Markdown file. Only the generated cells of its tables are ever rewritten."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from handrail import HandrailError, lazy_pattern
from handrail.cli import printable
from handrail_architecture.survey import Survey

BEGIN = "<!-- handrail:architecture The Purpose column is yours; the rest is generated. -->"
END = "<!-- /handrail:architecture -->"
GONE = "*gone*"
_HEADERS = (
    ("Module", "Depends on", "Purpose"),
    ("Manifest", "Outside dependencies", "Purpose"),
    ("Schema", "Format", "Purpose"),
)
_ROW = lazy_pattern(r"\|\s*(`(?:\\.|[^|\\])*`)\s*\|((?:\\.|[^|\\])*)\|(.*)")
_HEADER_OR_RULE = lazy_pattern(
    "|".join([r"[|\s:-]*", *(r"\|\s*" + r"\s*\|\s*".join(h) + r"\s*\|\s*" for h in _HEADERS)])
)

Rows = dict[str, str]


def _code(names: Iterable[str]) -> str:
    """Names as code spans that cannot break out of a table cell."""
    safe = (
        printable(name).replace("`", "'").replace("\\", "/").replace("|", r"\|") for name in names
    )
    return ", ".join(f"`{name}`" for name in safe)


def _tables(survey: Survey) -> Sequence[Rows]:
    return (
        {_code([path]): _code(sorted(m.depends_on)) for path, m in survey.modules.items()},
        {_code([m.path]): _code(m.needs) for m in survey.manifests if m.needs},
        {_code([name]): _code([name.rpartition(".")[2]]) for name in survey.schemas},
    )


class Document:
    """A Markdown file, split into the text before the map, the map's rows and the text after it."""

    def __init__(self, name: str, text: str) -> None:
        self.newline = "\r\n" if "\r\n" in text else "\n"
        self.has_map = BEGIN in text
        if (text.count(BEGIN), text.partition(BEGIN)[2].count(END)) not in ((0, 0), (1, 1)):
            message = f"The map's markers in {name} are not one pair."
            raise HandrailError("bad_map", message, f"The map ends with the line {END}.")
        self.before, _, rest = text.partition(BEGIN)
        block, _, self.after = rest.partition(END)
        if not self.has_map:
            self.before = (text or "# Architecture").rstrip("\r\n") + self.newline * 2
            self.after = self.newline
        self.rows: Rows = {}
        self.purposes: Rows = {}
        self.other_lines: list[str] = []
        """Text that someone wrote between the markers. It is moved to just below the map."""
        for line in re.split("\r\n?|\n", block):
            if (row := _ROW.fullmatch(line)) and row[1] not in self.rows:
                self.rows[row[1]] = row[2].strip()
                self.purposes[row[1]] = row[3].rstrip().removesuffix("|").strip()
            elif not _HEADER_OR_RULE.fullmatch(line) or (self.other_lines and not line):
                self.other_lines.append(line)

    def drift(self, survey: Survey) -> list[str]:
        """A sentence for each way in which the code differs from the map."""
        now = {key: cell for table in _tables(survey) for key, cell in table.items()}
        then = {key: cell for key, cell in self.rows.items() if cell != GONE}
        changes = [f"{key} is new." for key in now if key not in then]
        changes += [f"{key} is gone." for key in then if key not in now]
        for key in (key for key in now if key in then):
            new, old = (set(re.findall("`[^`]*`", rows[key])) for rows in (now, then))
            changes += [f"{key} now depends on {name}." for name in sorted(new - old)]
            changes += [f"{key} no longer depends on {name}." for name in sorted(old - new)]
        return changes

    def updated(self, survey: Survey) -> str:
        """The whole document with a fresh map."""
        tables = _tables(survey)
        described = (key for key, purpose in self.purposes.items() if purpose)
        tables[0].update({key: GONE for key in described if not any(key in t for t in tables)})
        lines = [BEGIN, ""]
        for header, rows in zip(_HEADERS, tables, strict=True):
            cells = [(key, cell, self.purposes.get(key, "")) for key, cell in rows.items()]
            if cells:
                lines += [*(f"| {' | '.join(row)} |" for row in (header, ("---",) * 3, *cells)), ""]
        other_lines = self.newline.join(self.other_lines).rstrip()
        moved = ["", other_lines] if other_lines else []
        return self.before + self.newline.join([*lines, END, *moved]) + self.after
