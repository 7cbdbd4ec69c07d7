"""What only a file's name shows to be a secret: a chosen password, or the whole file.

These checks are for scans. A hook already keeps secret files from being read or committed.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from handrail import lazy_pattern
from handrail_kit.file_classes import SOURCE_CODE, is_secret_file
from handrail_secrets import heuristics
from handrail_secrets.kinds import CHOSEN_PASSWORD, SECRET_FILE, Secret
from handrail_secrets.matches import is_lone_word

LARGEST_CONFIG = 1 << 16
_CONFIG_NAME = lazy_pattern(
    r"(?i)(\.(ini|cfg|cnf|conf|config|properties|ya?ml|toml|json|xml|tfvars|env)|rc|\.?env\.\w+"
    r"|(settings|config|configuration|database)\.(py|php|js|rb)|\.ftpconfig|\.[a-z_-]*(profile|config))$"
)
_SETTINGS_IN_CODE = ("env", "settings", "config", "configuration", "database")
_TRANSLATIONS = lazy_pattern(r"(?i)(^|/)(locales?|i18n|l10n|lang|translations?|messages)[/_.]")
_SETTING = lazy_pattern(
    rb"""(?i)(?:pass(?:word|wd|phrase)?|pwd)["']?"""
    rb"""(?:[ \t]*(?:=>|[=:,])[ \t]*|[ \t]+value=|(?:[ ]\w+="\w+")?>)"""
    rb"""["']?([^\s"'<>;,()\[\]{}]{6,64})(?=["'<;]|[ \t]*(?:\#|\r?\n|\Z))"""
)
_NAME = lazy_pattern(rb"[\w.-]{0,60}\Z")
_LINE = lazy_pattern(rb"[^\r\n]+")
_CELL = lazy_pattern(rb'(?<![^,;\t\r\n])"?([^,;\t"]*)')
_PASSWORD_HEADING = rb"(?i)(\w+[ _])?pass(word|wd|phrase)"
_WHOLE_FILE = lazy_pattern(
    rb"(?m)^[^#:\s]+:[\d*]+:[^:\s]+:[^:\s]+:(\S+)\r?$"  # .pgpass
    rb"|^[\w.-]+:(\$\w+\$[^\s:]+|\{SHA\}\S+)"  # .htpasswd and shadow
    rb"|\bpassword[ \t]+([^\s=:]\S*)"  # .netrc
    rb"|\A\s*([\w+/.-]{24,}={0,2})\s*\Z"  # One key and nothing else, as in Rails' master.key.
)


def find(name: str, data: bytes) -> Iterator[Secret]:
    if len(data) > LARGEST_CONFIG:
        return
    is_secret, is_config = _classes(name)
    if is_secret:
        for found in _WHOLE_FILE.finditer(data):
            group = found.lastindex or 0
            if not heuristics.is_placeholder(found[group].decode(errors="replace")):
                yield Secret(SECRET_FILE, *found.span(group))
    if (is_secret or is_config) and _mentions_a_password(data.lower()):
        yield from _chosen_passwords(data)
    if name.endswith((".csv", ".tsv")) and b"pass" in data.partition(b"\n")[0].lower():
        yield from _password_column(data)


def is_translation(name: str) -> bool:
    return bool(_TRANSLATIONS.search(name))


@lru_cache(maxsize=64)
def _classes(name: str) -> tuple[bool, bool]:
    """Whether the name is a secret file's, and a configuration file's. History repeats names."""
    own_name = name.rpartition("/")[2]
    stem = own_name.rpartition(".")[0].lower()
    if SOURCE_CODE.matches(own_name) and not stem.endswith(_SETTINGS_IN_CODE):
        return False, False  # This is true of most files, and quick to tell.
    is_config = _CONFIG_NAME.search(own_name) and not is_translation(name)
    return is_secret_file(f"/{name}"), bool(is_config)


def _mentions_a_password(lowered: bytes) -> bool:
    """This is many times faster than a pattern that ignores case."""
    return b"pass" in lowered or b"pwd" in lowered


def _chosen_passwords(data: bytes) -> Iterator[Secret]:
    for found in _SETTING.finditer(data):
        lead = _NAME.search(data, max(0, found.start() - 60), found.start())
        name = re.match(rb"[\w.-]+", data[lead.start() if lead else 0 : found.start(1)])
        key, value = name[0].decode() if name else "", found[1].decode(errors="replace")
        is_named = key.lower() == "pass" or heuristics.is_secret_name(key)
        if is_named and heuristics.is_chosen(value, in_login=is_lone_word(found, 1)):
            yield Secret(CHOSEN_PASSWORD, *found.span(1))


def _password_column(data: bytes) -> Iterator[Secret]:
    """The passwords in a table, such as a browser's export. Irregular rows are skipped."""
    header, *rows = (list(_CELL.finditer(data, *line.span())) for line in _LINE.finditer(data))
    columns = [n for n, cell in enumerate(header) if re.fullmatch(_PASSWORD_HEADING, cell[1])]
    for cell in (row[column] for row in rows if len(row) == len(header) for column in columns):
        if heuristics.is_chosen(cell[1].decode(errors="replace"), in_login=True):
            yield Secret(CHOSEN_PASSWORD, *cell.span(1))
