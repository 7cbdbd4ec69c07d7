"""Compiles regular expressions that come from outside, such as a policy or an agent's command.

RE2 matches in linear time, so no pattern can hang a hook. It has no lookaround or backreferences.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import AnyStr, cast

__all__ = ["compile_re2"]


def compile_re2(pattern: AnyStr, *, ignore_case: bool = False) -> re.Pattern[AnyStr]:
    """A compiled pattern with the methods of `re.Pattern`. Raises `ValueError` with RE2's reason.

    Results are cached. A `str` pattern cannot search text that contains surrogates, so use a
    `bytes` pattern for file contents and file names.
    """
    return cast("re.Pattern[AnyStr]", _compile(pattern, ignore_case))


@lru_cache(maxsize=2048)
def _compile(pattern: str | bytes, ignore_case: bool) -> object:
    import re2  # type: ignore[import-untyped]

    options = re2.Options()
    options.log_errors = False
    options.case_sensitive = not ignore_case
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        raise ValueError(error.args[0].decode(errors="replace")) from None
