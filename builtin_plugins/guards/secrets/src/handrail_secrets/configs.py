"""What only a file's name shows to be a secret: a chosen password, or the whole file.

These checks are for scans. A hook already keeps secret files from being read or committed.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from handrail import lazy_pattern
from handrail_kit.file_classes import is_secret_file
from handrail_secrets import heuristics
from handrail_secrets.kinds import CHOSEN_PASSWORD, SECRET_FILE, Secret

LARGEST_CONFIG = 1 << 16
_CONFIG_NAME = lazy_pattern(
    r"(?i)(\.(ini|cfg|cnf|conf|config|properties|ya?ml|toml|json|xml|tfvars|env)|rc|\.?env\.\w+"
    r"|(settings|config|configuration|database)\.(py|php|js|rb)|\.ftpconfig|\.[a-z_-]*(profile|config))$"
)
_TRANSLATIONS = lazy_pattern(r"(?i)(^|/)(locales?|i18n|l10n|lang|translations?|messages)[/_.]")
_SETTING = lazy_pattern(
    rb"""(?i)(?:pass(?:word|wd|phrase)?|pwd)["']?"""
    rb"""(?:[ \t]*(?:=>|[=:,])[ \t]*|[ \t]+value=|(?:[ ]\w+="\w+")?>)"""
    rb"""["']?([^\s"'<>;,()\[\]{}]{6,64})(?=["'<;]|[ \t]*(?:\#|\r?\n|\Z))"""
)
_NAME = lazy_pattern(rb"[\w.-]{0,60}\Z")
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
    if is_secret or is_config:
        yield from _chosen_passwords(data)


def is_translation(name: str) -> bool:
    return bool(_TRANSLATIONS.search(name))


@lru_cache(maxsize=64)
def _classes(name: str) -> tuple[bool, bool]:
    """Whether the name is a secret file's, and a configuration file's. History repeats names."""
    is_config = _CONFIG_NAME.search(name, name.rfind("/") + 1) and not is_translation(name)
    return is_secret_file(f"/{name}"), bool(is_config)


def _chosen_passwords(data: bytes) -> Iterator[Secret]:
    for found in _SETTING.finditer(data):
        lead = _NAME.search(data, max(0, found.start() - 60), found.start())
        name = re.match(rb"[\w.-]+", data[lead.start() if lead else 0 : found.start(1)])
        key, value = name[0].decode() if name else "", found[1].decode(errors="replace")
        if (key.lower() == "pass" or heuristics.is_secret_name(key)) and heuristics.is_chosen(
            value
        ):
            yield Secret(CHOSEN_PASSWORD, *found.span(1))
