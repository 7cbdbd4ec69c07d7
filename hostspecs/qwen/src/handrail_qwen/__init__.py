"""The hostspec for Qwen Code."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handrail import hookimpl

if TYPE_CHECKING:
    from handrail.hosts import Adapter


@hookimpl
def handrail_hosts() -> list[Adapter]:
    from handrail_qwen.host import Qwen

    return [Qwen()]
