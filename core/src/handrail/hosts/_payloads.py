"""The base of the models that read a host's JSON."""

from __future__ import annotations

from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from handrail._errors import bad_payload


class Payload(BaseModel):
    """Unknown keys are ignored, as hosts keep adding them; a wrong type is never coerced."""

    model_config = ConfigDict(strict=True, defer_build=True)

    @classmethod
    def read(cls, value: object, place: str = "") -> Self:
        try:
            return cls.model_validate(value)
        except ValidationError as error:
            from handrail.settings import describe_errors

            raise bad_payload(describe_errors(error, cls, place and f"{place}.")) from error
