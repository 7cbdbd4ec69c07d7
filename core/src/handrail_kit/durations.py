"""Reads the times that people type, such as `30m`, `1h30m` and `2026-05-01`."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import click

__all__ = ["duration_option", "moment_option", "parse_duration", "parse_moment"]

_T = TypeVar("_T")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_PART = r"([0-9]{1,9})([smhdw])"


def parse_duration(text: str) -> timedelta:
    """A length of time in seconds, minutes, hours, days or weeks. Raises `ValueError`."""
    if re.fullmatch(f"(?:{_PART}){{1,5}}", text := text.strip()):
        seconds = sum(int(count) * _SECONDS[unit] for count, unit in re.findall(_PART, text))
        if seconds < timedelta.max.total_seconds():
            return timedelta(seconds=seconds)
    raise ValueError("give a time such as 30m, 2h or 7d")


def parse_moment(text: str) -> datetime:
    """A moment in UTC, from an age (`2h` is two hours ago) or an ISO date. Raises `ValueError`.

    A date without a time zone is in local time.
    """
    try:
        if re.match(_PART, text := text.strip()):
            return datetime.now(UTC) - parse_duration(text)
        return datetime.fromisoformat(text).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError("give an age such as 2h or 7d, or a date") from None


def duration_option(
    _: click.Context, option: click.Parameter, text: str | None
) -> timedelta | None:
    """`parse_duration` as the `callback` of a click option."""
    return _parse_option(parse_duration, option, text)


def moment_option(_: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    """`parse_moment` as the `callback` of a click option."""
    return _parse_option(parse_moment, option, text)


def _parse_option(
    parse: Callable[[str], _T], option: click.Parameter, text: str | None
) -> _T | None:
    import click

    try:
        return None if text is None else parse(text)
    except ValueError as error:
        raise click.BadParameter(f"{error}.", param=option) from None
