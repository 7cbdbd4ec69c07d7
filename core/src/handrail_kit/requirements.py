"""Whether this installation has the version and the plugins that the policy asks for."""

import re
from collections.abc import Iterator
from importlib.metadata import version

from handrail import Check, Context, Registry
from handrail.settings import General

__all__ = ["missing_plugins", "requirement_checks"]


def missing_plugins(context: Context) -> dict[str, str]:
    """Return the source of each required plugin that is not installed, by the plugin's name."""
    installed = Registry(context).plugins
    required = context.policy.general.required_plugins
    return {name: source for name, source in required.items() if name not in installed}


def requirement_checks(context: Context) -> Iterator[Check]:
    """Yield a failed check for each missing plugin, and for a version that is too old."""
    for name, source in missing_plugins(context).items():
        message = f"The policy needs the plugin '{name}' from {source}. Its rules do not apply."
        step = "In a terminal, run `handrail plugins add --required`."
        yield Check("requirements", "fail", message, step)
    wanted = [top.min_version for _, top in context.policy.given(General) if top.min_version]
    if wanted and _numbers(max(wanted, key=_numbers)) > _numbers(version("handrail")):
        newest, present = max(wanted, key=_numbers), version("handrail").partition("+")[0]
        message = f"The policy needs Handrail {newest} or newer, and this is {present}."
        yield Check("requirements", "fail", message, "In a terminal, run `handrail upgrade`.")


def _numbers(text: str) -> tuple[int, ...]:
    """Return three numbers or more, so that 0.2 equals 0.2.0."""
    numbers = [int(number) for number in re.findall(r"\d+", text.partition("+")[0])]
    return (*numbers, *[0] * (3 - len(numbers)))
