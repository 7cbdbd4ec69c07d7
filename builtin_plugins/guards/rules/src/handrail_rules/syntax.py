"""ast-grep patterns."""

from __future__ import annotations

from pathlib import PurePath

from ast_grep_py import SgRoot

_EXTENSIONS = {
    "bash": "sh bash",
    "c": "c h",
    "cpp": "cc cpp cxx hh hpp",
    "csharp": "cs",
    "css": "css",
    "elixir": "ex exs",
    "go": "go",
    "haskell": "hs",
    "html": "html htm",
    "java": "java",
    "javascript": "js jsx mjs cjs",
    "json": "json",
    "kotlin": "kt kts",
    "lua": "lua",
    "php": "php",
    "python": "py pyi",
    "ruby": "rb",
    "rust": "rs",
    "scala": "scala",
    "solidity": "sol",
    "swift": "swift",
    "tsx": "tsx",
    "typescript": "ts mts cts",
    "yaml": "yml yaml",
}
_LANGUAGES = {word: name for name, ends in _EXTENSIONS.items() for word in (name, *ends.split())}


def _parses(pattern: str, language: str) -> bool:
    try:
        SgRoot("", language).root().find(pattern=pattern)
    except RuntimeError:
        return False
    return True


def check_patterns(patterns: list[str], language: str) -> None:
    if language and language not in _LANGUAGES:
        raise ValueError(f"the language '{language}' is not one of {', '.join(_EXTENSIONS)}")
    languages = [_LANGUAGES[language]] if language else ["python", "tsx", *_EXTENSIONS]
    for pattern in patterns:
        if not any(_parses(pattern, each) for each in languages):
            raise ValueError(f"ast-grep cannot read '{pattern}' as one piece of code")


def node_spans(pattern: str, language: str, name: str, text: str) -> list[tuple[int, int]] | None:
    """The first and last line of each match; None if the pattern is not for this file."""
    of_file, given = _LANGUAGES.get(PurePath(name).suffix[1:].lower()), _LANGUAGES.get(language)
    scripts = {"javascript", "typescript", "tsx"}
    if given and of_file and given != of_file and not {given, of_file} <= scripts:
        return None
    if not (chosen := of_file or given) or not _parses(pattern, chosen):
        return None
    nodes = SgRoot(text.encode(errors="replace").decode(), chosen).root().find_all(pattern=pattern)
    return [(node.range().start.line + 1, node.range().end.line + 1) for node in nodes]
