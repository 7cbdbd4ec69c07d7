"""The hostspec for Cursor."""

from handrail import hookimpl


@hookimpl
def handrail_hosts() -> list[object]:
    from handrail_cursor.host import Cursor

    return [Cursor()]
