"""What in a new OpenAPI document would break a program that was written for an old one."""

_LIMITS = {"minimum": 1, "exclusiveMinimum": 1, "minLength": 1, "minItems": 1}
_LIMITS |= {"maximum": -1, "exclusiveMaximum": -1, "maxLength": -1, "maxItems": -1, "maxProperties": -1}


class Comparison:
    """A request that was valid must stay so. An answer must keep its fields, and their types."""

    def __init__(self, old, new):
        self._old, self._new, self._open = old, new, set()

    @staticmethod
    def _alternatives(document, schema):
        if "$ref" in schema:
            schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        if options := schema.get("anyOf") or schema.get("oneOf"):
            default = {"default": schema["default"]} if "default" in schema else {}
            return [one | default for option in options for one in Comparison._alternatives(document, option)]
        return [schema | {"enum": [schema["const"]]} if "const" in schema else schema]

    def _schemas(self, old, new, place, is_request):
        if (pair := (id(old), id(new))) in self._open:
            return
        self._open.add(pair)
        for before in self._alternatives(self._old, old):
            tries = [list(self._shapes(before, one, place, is_request)) for one in self._alternatives(self._new, new)]
            yield from min(tries, key=lambda found: (any("is no longer" in line for line in found), len(found)))
        self._open.remove(pair)

    def _shapes(self, old, new, place, is_request):
        if "type" in old and new.get("type", old["type"]) != old["type"]:
            yield f"{place} is no longer {old['type']}"
            return
        if lost := [value for value in old.get("enum", []) if value not in new.get("enum", [value])]:
            yield f"{place} has lost {lost}"
        if is_request:
            for limit, sign in _LIMITS.items():
                if limit in new and (limit not in old or sign * new[limit] > sign * old[limit]):
                    yield f"{place} has a tighter {limit}"
            if old.get("default") is not None and not isinstance(old["default"], dict):
                yield from [f"{place} has another default"] * (new.get("default") != old["default"])
        before, after = set(old.get("required", [])), set(new.get("required", []))
        for name in sorted(after - before if is_request else before - after):
            yield f"{place}.{name} is {'now required' if is_request else 'not always there'}"
        for name, field in old.get("properties", {}).items():
            if name in new.get("properties", {}):
                yield from self._schemas(field, new["properties"][name], f"{place}.{name}", is_request)
            else:
                yield f"{place}.{name} is gone"
        for part in ("items", "additionalProperties"):
            if isinstance(old.get(part), dict) and isinstance(new.get(part), dict):
                yield from self._schemas(old[part], new[part], f"{place}[]", is_request)

    def _contents(self, old, new, place, is_request):
        for media, content in old.get("content", {}).items():
            if (kept := new.get("content", {}).get(media)) is None:
                yield f"{place} has lost {media}"
            else:
                yield from self._schemas(content.get("schema", {}), kept.get("schema", {}), place, is_request)

    def _operations(self, old, new, place):
        def parameters(operation):
            listed = operation.get("parameters", [])
            return {
                "properties": {f"{one['in']}.{one['name']}": one["schema"] for one in listed},
                "required": [f"{one['in']}.{one['name']}" for one in listed if one["required"]],
            }

        yield from [f"{place} has another operationId"] * (old["operationId"] != new["operationId"])
        yield from self._shapes(parameters(old), parameters(new), place, is_request=True)
        yield from self._contents(old.get("requestBody", {}), new.get("requestBody", {}), f"{place} body", True)
        for status, response in old["responses"].items():
            if status in new["responses"]:
                yield from self._contents(response, new["responses"][status], f"{place} {status}", False)
            else:
                yield f"{place} has lost the status {status}"

    def breaks(self):
        for path, operations in self._old["paths"].items():
            for method, operation in operations.items():
                if kept := self._new["paths"].get(path, {}).get(method):
                    yield from self._operations(operation, kept, f"{method} {path}")
                else:
                    yield f"{method} {path} is gone"
