"""Conversion of other libraries' DataFrames to pandas, through Arrow."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa

from denselab.io.typed_cells import build_column
from denselab.utils.errors import InputError


def convert_to_pandas(data: Any) -> pd.DataFrame | None:
    """Return a DataFrame of any library as a pandas one with the same types and values, or None for other data."""
    if isinstance(data, pd.DataFrame):
        return data
    if not isinstance(data, pa.RecordBatch):
        data = nw.from_native(data, pass_through=True)
        if not isinstance(data, nw.DataFrame | nw.LazyFrame):
            return None
    try:
        table = pa.table(data.collect() if isinstance(data, nw.LazyFrame) else data)
        frame = pd.DataFrame(dict(enumerate(map(convert_arrow_column, table.columns))), copy=False)
    except pa.ArrowException as error:
        raise InputError(f"the DataFrame has a column type that pandas lacks ({error}); cast that column") from error
    return frame.set_axis(table.column_names, axis=1)


def convert_arrow_column(column: pa.ChunkedArray) -> pd.Series:
    """Keep integers and Booleans exact beside nulls. Dates become datetimes, and times of day timedeltas."""
    data_type = column.type
    if pa.types.is_dictionary(data_type):
        return _convert_dictionary(column)
    if pa.types.is_decimal(data_type):
        convert = float if data_type.scale > 0 else int
        return build_column([None if cell is None else convert(cell) for cell in column.to_pylist()])
    if pa.types.is_time(data_type):
        return column.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.duration("ns")).to_pandas()
    if isinstance(data_type, pa.UuidType):
        return pd.Series([cell and str(cell) for cell in column.to_pylist()], dtype=object)
    if column.null_count and pa.types.is_boolean(data_type):
        return column.to_pandas(types_mapper=lambda _: pd.BooleanDtype())
    if column.null_count and pa.types.is_integer(data_type):
        dtype = pd.Int64Dtype() if pa.types.is_signed_integer(data_type) else pd.UInt64Dtype()
        return column.to_pandas(types_mapper=lambda _: dtype)
    series = column.to_pandas(date_as_object=False)
    return series.dt.to_timestamp() if isinstance(series.dtype, pd.PeriodDtype) else series


def _convert_dictionary(column: pa.ChunkedArray) -> pd.Series:
    """pandas needs one list of categories, without nulls or duplicates, which Arrow does not guarantee."""
    entries = convert_arrow_column(
        pa.chunked_array([each.dictionary for each in column.chunks], column.type.value_type)
    )
    entry_codes, categories = pd.factorize(entries)
    codes = [np.empty(0, int)]
    for chunk in column.chunks:
        chunk_codes, entry_codes = np.split(entry_codes, [len(chunk.dictionary)])
        codes.append(np.append(chunk_codes, -1)[chunk.indices.cast(pa.int64()).fill_null(-1).to_numpy()])
    return pd.Series(pd.Categorical.from_codes(np.concatenate(codes), categories, column.type.ordered))
