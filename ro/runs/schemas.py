"""The JSON Schemas that ask a model for a structured answer."""

from ro.providers.protocol import Json


def record(**properties: Json) -> Json:
    """An object as OpenAI's strict mode wants it: every key required, and no others."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
