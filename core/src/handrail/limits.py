"""The limits on input. Input past one of them is refused at once."""

from typing import Any

from handrail._errors import HandrailError, bad_payload

__all__ = [
    "COMMAND_BYTES",
    "MIB",
    "NESTING",
    "PATH_LENGTH",
    "PAYLOAD_BYTES",
    "POLICY_BYTES",
    "STATED",
    "check_nesting",
    "checked_path",
    "over_limit",
    "refusal",
    "too_deep",
]

MIB = 1 << 20
"""One mebibyte."""
PAYLOAD_BYTES = 16 * MIB
"""The largest hook payload."""
COMMAND_BYTES = MIB
"""The longest command or script."""
POLICY_BYTES = MIB
"""The largest policy file."""
NESTING = 64
"""The deepest nesting of a payload, a command or policy includes."""
PATH_LENGTH = 4096
"""The longest path in a tool's arguments."""
STATED = ("PAYLOAD_BYTES", "COMMAND_BYTES", "POLICY_BYTES", "NESTING", "PATH_LENGTH")
"""The names of the limits that `handrail capabilities` lists."""


def refusal(message: str) -> HandrailError:
    """Return the error for input that is too large to judge."""
    return HandrailError("over_limit", message, "Split it into smaller steps.")


def over_limit(what: str, limit: str) -> HandrailError:
    """Return the error that says that `what` is past `limit`, as in `"1 MiB"`."""
    return refusal(f"{what} is past the limit of {limit}.")


def too_deep(what: str = "command") -> HandrailError:
    """Return the error for input that is nested past `NESTING`."""
    return over_limit(f"The {what}'s nesting", f"{NESTING} levels")


def checked_path(spelled: str) -> str:
    """Return a path from a payload, or raise if no file could have that path.

    Resolving a very long path would take quadratic time.
    """
    if len(spelled) > PATH_LENGTH:
        raise bad_payload(f"a path in it is past the limit of {PATH_LENGTH} characters")
    if "\0" in spelled:
        raise bad_payload("a path in it holds a NUL character")
    return spelled


def check_nesting(value: Any) -> None:
    """Raise if a JSON value is nested past `NESTING`."""
    level = [value]
    for _ in range(NESTING + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return
        level = [child for c in containers for child in (c.values() if isinstance(c, dict) else c)]
    raise too_deep("payload")
