"""The models that validate a host's JSON payloads."""

from __future__ import annotations

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from handrail.hosts import bad_payload


class Payload(BaseModel):
    """The base class of payload models.

    Unknown keys are ignored, because hosts keep adding them. A wrong type is an error.
    """

    model_config = ConfigDict(strict=True, defer_build=True)

    @classmethod
    def read(cls, value: object, place: str = "") -> Self:
        """Validate `value`, or raise the error from `bad_payload`. `place` is its parent key."""
        try:
            return cls.model_validate(value)
        except ValidationError as error:
            from handrail.settings import describe_errors

            raise bad_payload(describe_errors(error, cls, place and f"{place}.")) from error


class CommonPayload(Payload):
    """The keys that Claude Code sends, and that most other hosts have adopted."""

    hook_event_name: str = ""
    session_id: str = ""
    agent_id: str | None = None
    transcript_path: str | None = None
    cwd: str = ""
    tool_name: str = ""
    tool_input: dict[str, Any] | None = None
    tool_use_id: str = ""
    tool_response: Any = None
    error: str | None = None
    prompt: str | None = None
    source: str = ""
    last_assistant_message: str | None = None
    stop_hook_active: bool = False
