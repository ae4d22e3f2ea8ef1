"""The sweep file as a JSON Schema, for editors. What spans several keys is left to `sweep plan`."""

from math import inf
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from sweep.planning.schema import SweepFile


class _ForEditors(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> dict[str, Any]:
        """Editors insert a default, which is of no use where it only stands for absence."""
        default = schema.get("default")
        is_telling = isinstance(default, str | int | float) and default not in (-inf, inf)
        return (
            super().default_schema(schema) if is_telling else self.generate_inner(schema["schema"])
        )


def json_schema() -> dict[str, Any]:
    schema = SweepFile.model_json_schema(schema_generator=_ForEditors)
    del schema["required"]  # only `name`, for which the file's own stands in
    for block in schema["$defs"].values():
        if "description" in block:  # later paragraphs are for Python's users
            block["description"] = block["description"].partition("\n\n")[0]
    return schema | {"$schema": _ForEditors.schema_dialect, "title": "A sweep file of sweeplab"}
