"""What a file's name says about whether it can be made again."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


CACHE_FOLDERS = _words("""
    node_modules bower_components __pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis
    .tox .nox .venv venv .eggs htmlcov .ipynb_checkpoints .cache .parcel-cache .turbo .next .nuxt
    .svelte-kit .angular .vite .astro .docusaurus .expo .nyc_output .sass-cache .dart_tool
    .terraform .stack-work .zig-cache zig-cache CMakeFiles DerivedData Pods .pnpm-store
    .import_linter_cache .benchmarks __MACOSX
""")
"""Tools make these, wherever they are."""
NEVER_WORK = _words("node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .venv .tox")
"""These need no look at all."""
OUTPUT_FOLDERS = _words("""
    build _build .build dist dist-newstyle target out .output obj coverage tmp temp .tmp scratch
    cache logs _site test-results playwright-report storybook-static zig-out .gradle
""")
"""Output, unless the repository tracks files in them."""
DATA_FOLDERS = _words("""
    data .data datasets db database pgdata uploads media storage backup backups secrets .secrets
    private certs keys notes
""")
"""Ignored because they are private or large, and not because a tool makes them."""
_CACHE_FILES = (".pyc", ".pyo", ".o", ".class", ".DS_Store", "Thumbs.db", ".eslintcache",
                ".tsbuildinfo", ".coverage", ".egg-info", ".gcda", ".gcno")  # fmt: skip
_LEFTOVERS = (".log", ".tmp", ".temp", ".bak", ".orig", ".rej", ".swp", ".swo", "~", ".pid",
              ".out", ".prof", ".aux", "coverage.xml")  # fmt: skip
_DATA_FILES = (".db", ".sqlite", ".sqlite3", ".duckdb", ".rdb", ".mdb", ".dump", ".tfstate")
_KEY_FILES = (".pem", ".key", ".p12", ".pfx", ".jks", ".keystore", ".kdbx", ".tfvars", "_rsa",
              "_dsa", "_ecdsa", "_ed25519")  # fmt: skip
_SECRET_FILES = _words("""
    .envrc .dev.vars .npmrc .pypirc .netrc .git-credentials credentials credentials.json
    secrets.json secrets.yaml secrets.yml secrets.toml client_secret.json service-account.json
""")
AUTHORED_SUFFIXES = _words("""
    .py .js .jsx .ts .tsx .vue .svelte .go .rs .java .kt .swift .c .h .cc .cpp .cs .rb .php .md
""")
TEMPLATES = (".example", ".sample", ".template", ".defaults", ".dist")


def is_cache(parts: Iterable[str]) -> bool:
    return any(part in CACHE_FOLDERS or part.endswith(_CACHE_FILES) for part in parts)


def is_leftover(name: str) -> bool:
    return name.endswith(_LEFTOVERS)


def is_output(parts: Sequence[str]) -> bool:
    """Whether a relative path is a tool's by its name alone."""
    return (
        is_cache(parts) or not OUTPUT_FOLDERS.isdisjoint(parts) or any(map(is_leftover, parts[-1:]))
    )


def is_secret(name: str) -> bool:
    name = name.lower()
    if name.endswith(TEMPLATES) or is_leftover(name):
        return False
    return name in _SECRET_FILES or name.startswith(".env.") or name.endswith((".env", *_KEY_FILES))


def is_database(name: str) -> bool:
    return name.lower().endswith(_DATA_FILES) and not is_cache([name])


def is_irreplaceable(name: str) -> bool:
    """Whether a file that git ignores is work all the same."""
    return is_secret(name) or is_database(name) or "local" in re.split(r"[._]", name)


def is_scratch(name: str) -> bool:
    return bool(re.search(r"(^|[\W_])(te?mp|scratch|debug|repro|probe)($|[\W_\d])", name.lower()))
