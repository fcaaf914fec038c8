"""JSON in which a number keeps every digit."""

import dataclasses
import datetime
import enum
import json
import os
import uuid
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

SENT_AS_TEXT = (datetime.date, datetime.time, uuid.UUID, os.PathLike)


def dumps(value: object, *, sort_keys: bool = False) -> str:
    """Compact JSON. The standard library would round a `Decimal`, or make text of it."""

    def write(value: Any) -> str:
        if isinstance(value, enum.Enum):
            return write(value.value)
        if value is None or isinstance(value, bool | str | float):
            return json.dumps(value, ensure_ascii=False, allow_nan=False)
        if isinstance(value, int | Decimal):
            if not Decimal(value).is_finite():
                raise ValueError(f"JSON has no number {value}")
            return str(Decimal(value))
        if isinstance(value, Mapping):
            if not all(isinstance(key, str) for key in value):
                raise TypeError("JSON has only text for keys")
            keys = sorted(value) if sort_keys else value
            return "{" + ",".join(f"{write(key)}:{write(value[key])}" for key in keys) + "}"
        if isinstance(value, list | tuple):
            return "[" + ",".join(map(write, value)) + "]"
        return write(_plain(value))

    return write(value)


def loads(text: str) -> Any:
    """A number with a fraction becomes a `Decimal`."""
    return json.loads(text, parse_float=Decimal, parse_int=lambda digits: int(Decimal(digits)))


def _plain(value: Any) -> object:
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, SENT_AS_TEXT):
        return str(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "model_dump"):
        return value.model_dump()
    raise TypeError(f"JSON has no form for a {type(value).__name__}")
