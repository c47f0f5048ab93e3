"""Turns typed records into JSON values and back, by field name.

A record is a `NamedTuple`. Its fields may hold records, lists, tuples, sets, dicts, enums, paths,
JSON's own values, or one of these or None. A new field with a default needs no migration.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")

Json = dict[str, Any]
Decoder = Callable[[Any], Any]

_OMIT_IF_NONE = "omit if None"
# The type of a field whose key is left out of the JSON while its value is None.
Omittable = Annotated[T | None, _OMIT_IF_NONE]


def encode(value: object) -> Any:
    """Return the JSON value for a record, or for anything that a record may hold."""
    if isinstance(value, Enum):
        return value.value
    if value is None or isinstance(value, str | int | float):
        return value
    if _is_record(type(value)):
        return _encode_record(value)
    if isinstance(value, Mapping):
        return {key: encode(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [encode(item) for item in value]
    if isinstance(value, set | frozenset):
        return [encode(item) for item in sorted(value)]
    if isinstance(value, Path):
        return str(value)
    raise TypeError(f"A {type(value).__name__} cannot be encoded.")


def decode(kind: type[T], value: object) -> T:
    """Return the `kind` that `encode` made this value of. An unknown field is a TypeError."""
    return cast(T, _decoder(cast(Any, kind))(value))


def dumps(value: object) -> str:
    return json.dumps(encode(value))


def loads(kind: type[T], text: str | bytes) -> T:
    return decode(kind, json.loads(text))


def _is_record(kind: object) -> bool:
    return isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields")


def _encode_record(record: Any) -> Json:
    omittable = _omittable_fields(record.__class__)
    return {
        name: encode(item)
        for name, item in zip(record._fields, record, strict=True)
        if item is not None or name not in omittable
    }


@cache
def _omittable_fields(kind: Any) -> set[str]:
    return {
        name
        for name, annotation in kind.__annotations__.items()
        if _OMIT_IF_NONE in getattr(annotation, "__metadata__", ())
    }


@cache
def _decoder(kind: Any) -> Decoder:
    """Build the function that decodes one type. It is built once, since lists of runs are long."""
    if _is_record(kind):
        return _record_decoder(kind)
    if isinstance(kind, type) and issubclass(kind, Enum | Path):
        return kind
    origin = get_origin(kind)
    members = get_args(kind)
    if origin in (Union, UnionType):
        return _optional_decoder(members)
    if origin in (dict, Mapping):
        decode_value = _decoder(members[1])
        return lambda value: {key: decode_value(item) for key, item in value.items()}
    if origin is tuple and members[-1] is not ...:
        raise TypeError(f"{kind} would be stored by position. Use a NamedTuple.")
    if origin in (list, tuple, set, frozenset, Sequence):
        decode_item = _decoder(members[0])
        collect = tuple if origin is Sequence else origin
        return lambda value: collect(map(decode_item, value))
    return _unchanged


def _record_decoder(kind: Any) -> Decoder:
    decoders = {name: _decoder(annotation) for name, annotation in get_type_hints(kind).items()}

    def decode_record(value: Any) -> Any:
        if not isinstance(value, dict) or not value.keys() <= decoders.keys():
            raise TypeError(f"The stored value does not have the fields of a {kind.__name__}.")
        return kind(**{name: decoders[name](item) for name, item in value.items()})

    return decode_record


def _optional_decoder(members: tuple[Any, ...]) -> Decoder:
    decoders = {_decoder(member) for member in members if member is not NoneType}
    if len(decoders) > 1:
        raise TypeError(f"A stored value cannot show which of {members} it is.")
    decode_member = decoders.pop()
    return lambda value: None if value is None else decode_member(value)


def _unchanged(value: Any) -> Any:
    return value
