"""A function's JSON Schema, from its signature."""

import dataclasses
import enum
import inspect
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from ._json import SENT_AS_TEXT

Schema = dict[str, Any]

PLAIN_TYPES: dict[object, str] = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    Decimal: "number",
    type(None): "null",
}


def of_function(function: Callable[..., Any]) -> Schema:
    hints = typing.get_type_hints(function)
    properties, required, is_open = {}, [], False
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            is_open = True
            continue
        try:
            schema = _of_type(hints.get(name, Any), ())
        except TypeError as cause:
            raise TypeError(f"cannot guard {function.__name__}: in `{name}`, {cause}") from None
        if parameter.kind is parameter.VAR_POSITIONAL:
            schema = {"type": "array", "items": schema}
        elif parameter.default is parameter.empty:
            required.append(name)
        elif parameter.default is None and schema:
            schema = {"anyOf": [schema, {"type": "null"}]}
        properties[name] = schema
    return {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": is_open,
    }


def _of_type(hint: Any, enclosing: tuple[type, ...]) -> Schema:
    """`enclosing` has the classes that this type is inside, since one may contain itself."""
    kind, inner = typing.get_origin(hint) or hint, typing.get_args(hint)
    if hint in (Any, object) or hint in enclosing:
        return {}
    if hasattr(hint, "__supertype__"):
        return _of_type(hint.__supertype__, enclosing)
    if kind in PLAIN_TYPES:
        return {"type": PLAIN_TYPES[kind]}
    if kind is typing.Literal:
        return {"enum": list(inner)}
    if kind in (typing.Union, types.UnionType):
        return {"anyOf": [_of_type(choice, enclosing) for choice in inner]}
    if not isinstance(kind, type):
        raise TypeError(f"{hint} has no form in JSON")
    if issubclass(kind, enum.Enum):
        return {"enum": [member.value for member in kind]}
    if issubclass(kind, SENT_AS_TEXT):
        return {"type": "string"}
    if dataclasses.is_dataclass(kind) or typing.is_typeddict(kind):
        fields = typing.get_type_hints(kind).items()
        members = {name: _of_type(field, (*enclosing, kind)) for name, field in fields}
        return {"type": "object", "properties": members}
    if issubclass(kind, Mapping) or hasattr(kind, "model_dump"):
        return {"type": "object"}
    if issubclass(kind, Sequence) and not issubclass(kind, bytes | bytearray):
        is_uniform = len(inner) == 1 or inner[1:] == (...,)
        return {"type": "array", "items": _of_type(inner[0], enclosing) if is_uniform else {}}
    raise TypeError(f"a {kind.__name__} has no form in JSON")
