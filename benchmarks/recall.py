"""How many of the examples that another scanner publishes with its rules a scan finds.

Give it a folder of YAML rules in the format of Nosey Parker and Kingfisher, as in
`python benchmarks/recall.py kingfisher/data/rules`. It uses their examples and not their patterns.
Each example becomes a file, and counts as found if the scan reports anything there, also a warning.

The rules are split into two halves by a checksum of their ids. `--misses` lists only the first
half's, so that the second stays a fair test of whatever is learnt from them.
"""

import argparse
import json
import re
import string
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import yaml

from harness import HANDRAIL, run, scratch_project

RUN = 4
_SEQUENCES = (string.ascii_lowercase, "01234567890", "a1b2c3d4e5f6")
_RUNS = [row[start : start + RUN] for row in _SEQUENCES for start in range(len(row) - RUN + 1)]
_TYPED = re.compile("|".join([*_RUNS, r"([a-z0-9])\1{5}"]), re.IGNORECASE)


class Example(NamedTuple):
    rule: str
    text: str

    @property
    def is_held_out(self) -> bool:
        return zlib.crc32(self.rule.encode()) % 2 == 1

    @property
    def is_placeholder(self) -> bool:
        """Whether four characters count up (`abcd`, `4567`, `a1b2`), or six are the same."""
        return bool(_TYPED.search(self.text))


def examples(folder: Path) -> Iterator[Example]:
    """Rules that only help another rule, by finding an account's name or a host, are left out."""
    for path in sorted(folder.rglob("*.y*ml")):
        for rule in yaml.safe_load(path.read_bytes()).get("rules", ()):
            categories = rule.get("categories", ())
            names_something = "identifier" in categories and "secret" not in categories
            if rule.get("visible", True) and not names_something:
                yield from (Example(rule["id"], str(text)) for text in rule.get("examples", ()))


def found_among(listed: list[Example]) -> set[Example]:
    with scratch_project() as project:
        for number, example in enumerate(listed):
            project.write(f"given/{number}", example.text)
        report = json.loads(run([HANDRAIL, "scan", "given", "--json"], project))
    return {listed[int(Path(finding["path"]).name)] for finding in report["data"]["findings"]}


def share(listed: list[Example], found: set[Example]) -> str:
    count = sum(example in found for example in listed)
    return f"{count:4} of {len(listed):4} ({count / max(len(listed), 1):.0%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rules", type=Path, help="A folder of rules with examples.")
    parser.add_argument("--misses", action="store_true", help="List the first half's misses.")
    asked = parser.parse_args()
    listed = list(examples(asked.rules))
    found = found_among(listed)
    first = [example for example in listed if not example.is_held_out]
    second = [example for example in listed if example.is_held_out]
    for example in first if asked.misses else ():
        if example not in found:
            print("placeholder" if example.is_placeholder else "missed", *map(ascii, example))
    for name, part in {"first half": first, "held-out half": second, "both": listed}.items():
        plain = [example for example in part if not example.is_placeholder]
        print(f"{name:14} {share(part, found)}, without placeholders {share(plain, found)}")


if __name__ == "__main__":
    main()
