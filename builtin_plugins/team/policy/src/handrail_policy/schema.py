"""The JSON Schema of `handrail.toml`, from the installed sections."""

from __future__ import annotations

from typing import Any

from pydantic import ConfigDict, create_model

from handrail import Context
from handrail.settings import General


def json_schema(context: Context) -> dict[str, Any]:
    fields: dict[str, Any] = {
        name: (info.annotation, info) for name, info in General.model_fields.items()
    }
    fields |= {name: (model, None) for name, model in context.policy.sections.items() if name}
    config = ConfigDict(extra="forbid", title="handrail.toml")
    schema = create_model("Policy", __config__=config, **fields).model_json_schema()
    for table in schema["properties"].values():
        if table.get("default", ...) is None:
            del table["default"]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
