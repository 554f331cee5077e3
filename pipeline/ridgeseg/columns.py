"""Typed records as Arrow tables. A record's schema is derived from its annotations.

A field that is itself a dataclass is spread over columns, so a row can be made of small records.
A tuple of named tuples becomes a list of structs. Whole numbers have 32 bits unless marked `Int64`.
Records have no `slots`, with which a frozen dataclass takes ten times as long to pickle.
"""

import dataclasses
import hashlib
import types
import typing
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from operator import attrgetter
from typing import Annotated, Any, NamedTuple, TypeAlias, TypeVar

import pyarrow as pa

from ridgeseg.errors import RidgesegError

Record = TypeVar("Record")

Int64: TypeAlias = Annotated[int, pa.int64()]
Polygon: TypeAlias = list[list[Annotated[float, pa.float32()]]]  # x, y pairs

PLAIN_TYPES = {str: pa.string(), int: pa.int32(), float: pa.float64(), bool: pa.bool_(), bytes: pa.binary()}


def once_per_type(function: Callable[[type], Record]) -> Callable[[type], Record]:
    """`functools.cache`, whose own signature does not admit dataclass types."""
    return cache(function)


class _Column(NamedTuple):
    name: str
    attribute: str  # from the whole record, with dots
    hint: Any
    default: Any


def _without_none(hint: Any) -> Any:
    if typing.get_origin(hint) in (typing.Union, types.UnionType):
        return next(member for member in typing.get_args(hint) if member is not type(None))
    return hint


@once_per_type
def _hints(kind: type) -> dict[str, Any]:
    hints = typing.get_type_hints(kind, include_extras=True)
    names = [f.name for f in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else list(hints)
    return {name: _without_none(hints[name]) for name in names}


def _arrow_type(hint: Any) -> pa.DataType:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        return arguments[1]
    if origin in (list, tuple):
        return pa.list_(pa.field("element", _arrow_type(arguments[0])))
    if hint in PLAIN_TYPES:
        return PLAIN_TYPES[hint]
    return pa.struct({name: _arrow_type(member) for name, member in _hints(hint).items()})


def _columns(kind: type, prefix: str = "") -> Iterator[_Column]:
    for field in dataclasses.fields(kind):
        hint = _hints(kind)[field.name]
        if isinstance(hint, type) and dataclasses.is_dataclass(hint):
            yield from _columns(hint, f"{prefix}{field.name}.")
        else:
            yield _Column(field.name, prefix + field.name, hint, field.default)


@once_per_type
def _columns_of(kind: type) -> dict[str, _Column]:
    return {column.name: column for column in _columns(kind)}


@once_per_type
def schema_of(kind: type) -> pa.Schema:
    return pa.schema({name: _arrow_type(column.hint) for name, column in _columns_of(kind).items()})


def getter(kind: type, *names: str) -> Callable[[Any], Any]:
    """A function from a record to its values in these columns."""
    return attrgetter(*(_columns_of(kind)[name].attribute for name in names))


def to_table(records: Sequence[Record], kind: type[Record]) -> pa.Table:
    schema = schema_of(kind)
    if not records:
        return schema.empty_table()
    values = zip(*map(getter(kind, *schema.names), records), strict=True)
    return pa.table(
        [pa.array(column, f.type) for column, f in zip(values, schema, strict=True)], schema=schema
    )


def from_table(table: pa.Table, kind: type[Record]) -> list[Record]:
    """The table must have the record's columns; `conform` sees to that."""
    columns = [
        from_table(table, hint) if dataclasses.is_dataclass(hint) else _values(table[name], hint)  # type: ignore[arg-type]
        for name, hint in _hints(kind).items()
    ]
    return list(map(kind, *columns))


def _values(column: pa.ChunkedArray, hint: Any) -> list[Any]:
    values: list[Any] = [None] * len(column) if column.null_count == len(column) else column.to_pylist()
    if typing.get_origin(hint) is tuple:
        member = typing.get_args(hint)[0]
        return [tuple(member(**item) for item in items) if items else () for items in values]
    return values


def conform(table: pa.Table, kind: type, names: Sequence[str] | None = None) -> pa.Table:
    """The record's columns, or those named, from a table that another release or tool saved.

    Types are cast back, since pandas turns whole numbers with gaps into floats. A column that is
    absent takes its field's default.
    """
    schema = schema_of(kind)
    present, columns = set(table.column_names), {}
    for name in names or schema.names:
        wanted, default = schema.field(name).type, _columns_of(kind)[name].default
        if name in present and table[name].null_count < len(table):
            columns[name] = cast(table, name, wanted)
        else:
            value = default if isinstance(default, bool | int | str) and name not in present else None
            columns[name] = pa.repeat(pa.scalar(value, wanted), len(table))
    return pa.table(columns)


def cast(table: pa.Table, name: str, wanted: pa.DataType) -> pa.ChunkedArray:
    column = table[name]
    if column.type == wanted:
        return column
    import pyarrow.compute as pc  # slow to load, and only other tools' files need it

    try:
        if pa.types.is_floating(column.type):  # some tools write NaN for "none"
            column = pc.if_else(pc.is_nan(column), None, column)
        # A float cannot hold all the digits of a file's time, which then only costs a second look.
        return column.cast(wanted, safe=wanted != pa.int64())
    except pa.ArrowException as error:
        raise RidgesegError(f"the column {name} must hold {wanted} values: {error}") from error


def digest_of(*facts: object) -> int:
    """A number that changes when any of the facts does. It fits a float exactly, so pandas keeps it."""
    return int.from_bytes(hashlib.blake2b(ascii(facts).encode(), digest_size=6).digest())
