"""Whether a variable may hold a secret, as far as its name and its value tell."""

import re

from handrail import lazy_pattern

__all__ = ["DEFAULT_PASSWORD", "SECRET_NAME", "may_be_secret"]

SECRET_NAME = lazy_pattern(r"KEY|TOKEN|SECRET|PASS|CRED|AUTH|PRIVATE|COOKIE|DSN|_PWD|_PAT$", re.I)
"""Finds a name whose value may be a secret. Readers keep such values out of effects."""
DEFAULT_PASSWORD = lazy_pattern(
    r"((my|the|test|dev|db|root|admin|user)[_-]?)*"
    r"(p[a@]ss(w[o0]r?d)?|secret|root|admin|test|postgres|mysql|guest|example|change[_-]?me)[\d!]*",
    re.I,
)
"""Matches the whole of a password that development setups commonly use, such as `password1`."""


def may_be_secret(name: str, value: str) -> bool:
    """Whether a reader must keep the value that a file gives a variable out of effects."""
    is_default = len(value) <= 16 and DEFAULT_PASSWORD.fullmatch(value)
    return bool(SECRET_NAME.search(name)) and not is_default
