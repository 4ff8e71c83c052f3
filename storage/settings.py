"""The base of every settings class, and the value types that they share."""

import re
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ByteSize, ConfigDict, Field, model_validator

from storage.errors import suggest


class Settings(BaseModel):
    """Frozen, and refuses a key that it does not know."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        hide_input_in_errors=True,
        defer_build=True,
    )

    @classmethod
    def expand(cls, data: dict[str, Any]) -> dict[str, Any]:
        """Spell out a class's shorthands, before its keys are checked."""
        return data

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, dict):
            data = cls.expand(data)
            unknown = [str(key) for key in data if key not in cls.model_fields]
            if unknown:
                raise ValueError(" ".join(f"unknown key '{key}'. {suggest(key, cls.model_fields)}" for key in unknown))
        return data

    def part(self, base: type[BaseModel]) -> dict[str, Any]:
        """The values of the fields that `base` declares."""
        return {name: getattr(self, name) for name in base.model_fields}


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _check_size(value: Any) -> Any:
    """ByteSize reads as far as it can and ignores the rest, so `1,5GB` would be one byte."""
    if isinstance(value, bool) or (
        isinstance(value, str) and not re.fullmatch(r"\s*\d*\.?\d+\s*([kmgtp]i?)?b?\s*", value, re.I)
    ):
        raise ValueError(f"'{value}' is not a size. Write it like 1.5GB or 200MB, with no comma.")
    return value


Bytes = Annotated[ByteSize, Field(gt=0), BeforeValidator(_check_size)]
"""A count of bytes, or a size such as `2GB` (2 * 10^9)."""

Share = Annotated[float, Field(ge=0, le=1)]

Strings = Annotated[tuple[str, ...], BeforeValidator(as_list)]
"""One string or a list of them."""

Name = Annotated[str, Field(pattern=r"^\w[\w.+-]*$", max_length=80)]
"""Safe as a file name and in a table."""


def merged(base: Any, changes: Any) -> Any:
    """Mappings are merged key by key. Anything else, a list too, is replaced."""
    if isinstance(base, dict) and isinstance(changes, dict):
        return {**base, **{key: merged(base.get(key), value) for key, value in changes.items()}}
    return changes


def optional(default: Any = None) -> Any:
    """A setting that is no part of a fingerprint while it has its default."""
    return Field(default, exclude_if=lambda value: value == default)
