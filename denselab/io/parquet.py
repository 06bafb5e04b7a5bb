"""The reader of Parquet files."""

from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pandas.core.arrays.arrow.extension_types  # registers pandas's period type with Arrow
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from denselab.io import limits
from denselab.io.frames import convert_arrow_column
from denselab.io.header_rows import build_typed_table
from denselab.parsing.table import ParsedTable
from denselab.utils.errors import InputError
from denselab.utils.text import format_list

BYTES_PER_CELL = 8
MEASURED_BATCH_ROWS = 256


def read_parquet(path: Path) -> ParsedTable:
    try:
        with path.open("rb") as file:  # given a path, Arrow would need it to be UTF-8
            parquet = pq.ParquetFile(file)
            schema = parquet.schema_arrow
            names = list(dict.fromkeys(field.name for field in schema if _is_usable(field.type)))
            table = _read_within_limits(path, file, parquet, names)
        columns = _convert_columns(table, schema)
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path} is damaged or is not Parquet; save it again") from error
    unusable = format_list(f"{field.name} ({field.type})" for field in schema if not _is_usable(field.type))
    if unusable and not columns:
        raise InputError(f"{path} has only nested or binary columns: {unusable}; save one value in each cell")
    result = build_typed_table(path, columns)
    if unusable:
        result.notes.append(f"Skipped as unusable, because their cells are nested or binary: {unusable}.")
    return result


def _is_usable(data_type: pa.DataType) -> bool:
    if pa.types.is_dictionary(data_type):
        return _is_usable(data_type.value_type)
    if isinstance(data_type, pa.BaseExtensionType):
        return isinstance(data_type, pa.UuidType) or pa.types.is_primitive(data_type.storage_type)
    checks = (pa.types.is_primitive, pa.types.is_decimal, pa.types.is_null, _is_string)
    return any(check(data_type) for check in checks)


def _is_string(data_type: pa.DataType) -> bool:
    return data_type in (pa.string(), pa.large_string(), pa.string_view())


def _read_within_limits(path: Path, file: BinaryIO, parquet: pq.ParquetFile, names: list[str]) -> pa.Table:
    """Check the decoded size before allocating it. Parquet can store a value once for any number of rows."""
    groups = list(map(parquet.metadata.row_group, range(parquet.num_row_groups)))
    row_count, selected = sum(group.num_rows for group in groups), set(names)
    limits.check_shape(path, row_count, len(names))
    chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
    chunks = [chunk for chunk in chunks if chunk.path_in_schema in selected]
    limits.check_byte_count(path, sum(chunk.total_uncompressed_size for chunk in chunks))
    limits.check_byte_count(path, byte_count := BYTES_PER_CELL * row_count * len(names))

    # Strings are read as dictionaries, which do not expand. Delta encodings cannot be, so they are measured in batches.
    strings = {chunk.path_in_schema for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"}
    delta_encoded = strings & {chunk.path_in_schema for chunk in chunks if "DELTA" in "".join(chunk.encodings)}
    for batch in parquet.iter_batches(MEASURED_BATCH_ROWS, columns=list(delta_encoded)) if delta_encoded else ():
        limits.check_byte_count(path, byte_count := byte_count + batch.nbytes)
    table = pq.ParquetFile(file, metadata=parquet.metadata, read_dictionary=strings - delta_encoded).read(names)
    for chunk in (chunk for column in table.columns for chunk in column.chunks):
        if pa.types.is_dictionary(chunk.type) and _is_string(chunk.type.value_type):
            lengths = pc.binary_length(chunk.dictionary).take(chunk.indices)
            limits.check_byte_count(path, byte_count := byte_count + (pc.sum(lengths).as_py() or 0))
    return table


def _convert_columns(table: pa.Table, schema: pa.Schema) -> list[tuple[str, pd.Series]]:
    """Return the named columns. If pandas wrote the file, its named index comes first, unless it is also a column."""
    metadata = schema.pandas_metadata or {}
    descriptions = {each.get("field_name"): each for each in metadata.get("columns", [])}
    categorical = {field.name for field in schema if pa.types.is_dictionary(field.type)}
    categorical |= {name for name, each in descriptions.items() if each["pandas_type"] == "categorical"}
    columns = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name not in categorical and pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        series = convert_arrow_column(column)
        columns.append((name, series.astype("category") if name in categorical else series))

    stored, index_columns = dict(columns), []
    for level in metadata.get("index_columns", []):
        if isinstance(level, dict):  # a RangeIndex is stored only in the metadata, which filtering can leave stale
            values = range(level["start"], level["stop"], level["step"])
            name, series = level["name"], pd.Series(values) if len(values) == table.num_rows else None
        else:
            name, series = descriptions[level]["name"], stored.get(level)
            columns = [column for column in columns if column[0] != level]
        if name is not None and series is not None and str(name) not in dict(columns):
            index_columns.append((str(name), series))
    return index_columns + columns
