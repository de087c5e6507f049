import pytest

from ergocert.app.api import create_app
from ergocert.store.settings import Settings


def untyped(schema, document, place, seen):
    """The places within a schema that say nothing of their fields or values."""
    if "$ref" in schema:
        if (name := schema["$ref"].rpartition("/")[2]) not in seen:
            seen.add(name)
            yield from untyped(document["components"]["schemas"][name], document, name, seen)
        return
    inner = [*schema.get("anyOf", []), *schema.get("oneOf", []), *schema.get("prefixItems", [])]
    inner += [schema[part] for part in ("items", "additionalProperties") if isinstance(schema.get(part), dict)]
    if not (inner or schema.get("properties")) and schema.get("type", "object") in ("object", "array"):
        yield place
    for name, child in [*(("", child) for child in inner), *schema.get("properties", {}).items()]:
        yield from untyped(child, document, f"{place}.{name}".rstrip("."), seen)


def test_no_success_is_an_untyped_object(tmp_path):
    document, seen = create_app(Settings(data_dir=tmp_path)).openapi(), set()
    found = [
        place
        for path, operations in document["paths"].items()
        for operation in operations.values()
        for status, response in operation["responses"].items()
        for content in response.get("content", {}).values()
        if status.startswith("2")
        for place in untyped(content.get("schema", {}), document, path, seen)
    ]
    assert found == []
    assert {"Spec", "Diagnostics", "Prediction", "ReadOptions"} <= seen


@pytest.mark.parametrize(
    "field", [{}, {"type": "object", "additionalProperties": True}, {"type": "array", "items": {}}]
)
def test_an_untyped_field_is_seen(field):
    assert list(untyped({"type": "object", "properties": {"spec": field}}, {}, "fit", set())) == ["fit.spec"]
