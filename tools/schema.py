"""Write the config's JSON schema from the table that the gate's own checks use."""

import json
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "src"))

from advisor_gate.policy.config_file import CONFIG_KEYS, ConfigKey  # noqa: E402

SCHEMA_PATH = ROOT / "advisor-gate.schema.json"
TEXT = {"type": "string", "pattern": r"\S"}
DESCRIPTIONS = {
    "$schema": "The path of this schema, for editors. The gate does not use it.",
    "review": "Which reviews release a pause.",
    "rules": "The verdict of each rule.",
    "warnings": "What each kind of warning does.",
    "commands": "A verdict for the commands that a pattern matches. A pattern is one glob a word.",
    "notes": "A sentence to add to the denials of a rule or a pattern.",
    "prod_hosts": "Names or globs of the production hosts. While you name none, every host counts.",
    "checks": "Commands that must have passed since the last edit to code.",
    "private": "Words that must not go out in a post, a commit message or an added line.",
    "repos": "Settings for the repositories that a path or glob names. Only in the user's config.",
}


def key_schema(key: ConfigKey) -> dict[str, Any]:
    value = {"enum": list(key.values)} if key.values else TEXT
    if key.shape is list:
        return {"type": "array", "items": value}
    if key.shape is dict and key.names:
        return closed_object(dict.fromkeys(key.names, value))
    if key.shape is dict:
        return {"type": "object", "propertyNames": TEXT, "additionalProperties": value}
    return value


def closed_object(properties: dict[str, Any]) -> dict[str, Any]:
    """Describe an object that may hold these properties and no others."""
    return {"type": "object", "properties": properties, "additionalProperties": False}


def schema_text() -> str:
    keys: dict[str, Any] = {
        name: {"description": DESCRIPTIONS[name], **key_schema(key)}
        for name, key in CONFIG_KEYS.items()
    }
    keys["rules"]["properties"]["reset-hard"] = {"const": "block"}
    keys["repos"]["propertyNames"] = {"pattern": "^(/|~/|~$)"}
    keys["repos"]["additionalProperties"] = closed_object(
        {name: {"$ref": "#/properties/" + name} for name in keys if name != "repos"}
    )
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "advisor-gate config",
        **closed_object(keys),
    }
    return json.dumps(schema, indent=2) + "\n"


if __name__ == "__main__":
    SCHEMA_PATH.write_text(schema_text(), encoding="utf-8")
