"""Carries users' own columns, from a manifest or added to a table, along with the rows of their prints."""

import pyarrow as pa

from ridgeseg.batch.partitions import take
from ridgeseg.columns import cast

PANDAS_INDEX = "__index_level_"


def extra_names(schema: pa.Schema, ours: pa.Schema) -> list[str]:
    return [name for name in schema.names if name not in ours.names and not name.startswith(PANDAS_INDEX)]


def _keys(table: pa.Table) -> list[tuple[str, int | None]]:
    records = cast(table, "record", pa.int32()).to_pylist() if "record" in table.column_names else None
    return list(zip(table["path"].to_pylist(), records or [None] * len(table), strict=True))


def with_extras(rows: pa.Table, source: pa.Table, ours: pa.Schema) -> pa.Table:
    """`rows` with those columns of `source` that are not `ours`, matched by path and record."""
    names = extra_names(source.schema, ours)
    if not names:
        return rows
    row_of = {key: row for row, key in enumerate(_keys(source))}
    matched = take(source.select(names), [row_of.get(key, row_of.get((key[0], None))) for key in _keys(rows)])
    for name in names:
        rows = rows.drop_columns([name] if name in rows.column_names else [])
        rows = rows.append_column(name, matched[name])
    return rows


def aligned(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """With every column of `schema`; a partition may have had no source for some."""
    columns = [
        rows[field.name]
        if field.name in rows.column_names and rows[field.name].type == field.type
        else pa.nulls(len(rows), field.type)
        for field in schema
    ]
    return pa.table(columns, schema=schema)
