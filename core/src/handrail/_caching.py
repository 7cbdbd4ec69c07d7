"""Helpers that put work off until it is first needed."""

import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, AnyStr, cast

if TYPE_CHECKING:
    from functools import cached_property  # noqa: TID251
else:

    class cached_property:
        """Like `functools.cached_property`, but without a lock.

        On Python 3.11 the standard one shares a lock between all instances, so one request
        would block the others.
        """

        def __init__(self, compute: Callable[[Any], Any]) -> None:
            self.compute, self.__doc__ = compute, compute.__doc__

        def __set_name__(self, owner: type, name: str) -> None:
            self.name = name

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is None:
                return self
            value = instance.__dict__[self.name] = self.compute(instance)
            return value


class _LazyPattern:
    def __init__(self, source: Any, flags: int) -> None:
        self._arguments = source, flags

    def __getattr__(self, name: str) -> Any:
        value = vars(self)[name] = getattr(re.compile(*self._arguments), name)
        return value


def lazy_pattern(source: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Return a regular expression that is compiled at its first use.

    Use it for a module's constants, since compiling them all would take a third of a command's
    start-up. The result is a stand-in: call its methods, and do not pass it to functions such as
    `re.sub`.
    """
    return cast("re.Pattern[AnyStr]", _LazyPattern(source, flags))


kept_path: Callable[..., Path] = lru_cache(maxsize=256)(Path)
"""A cached `Path` constructor for the paths that every request builds."""

__all__ = ["cached_property", "kept_path", "lazy_pattern"]
