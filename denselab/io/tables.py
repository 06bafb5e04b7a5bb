"""The entry point for reading a table in any supported format."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from denselab.io.delimited import TextColumnSelector, read_delimited
from denselab.io.encoding import convert_to_utf8
from denselab.io.files import COMPRESSION_MODULES, check_file, read_decompressed_bytes
from denselab.io.matlab import read_matlab_table
from denselab.parsing.table import ParsedTable
from denselab.utils.errors import InputError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
UNSUPPORTED_SUFFIXES = {
    "an archive; extract it, and pass the table inside": ".zip .tar .tgz .7z .rar .zst",
    "not a supported format; save the table as CSV": ".json .jsonl .xml .yaml .pkl .pickle .npy .npz "
    ".h5 .hdf5 .feather .arrow .orc .avro .sav .dta .sas7bdat .rds .rdata .db .sqlite .xlsb .numbers .doc .docx .pdf",
}


def read_table(
    path: Path,
    *,
    encoding: str | None = None,
    variables: Sequence[str] = (),
    select_text_columns: TextColumnSelector = lambda names, has_header: (),
) -> ParsedTable:
    """Read a table. Names are made unique, typed cells keep their types, and text other than numbers is verbatim.

    Args:
        path: A file of delimited text, or a workbook, .mat, .arff or .parquet file.
        encoding: The encoding of a text file. By default it is detected.
        variables: The names of a .mat file's feature matrix and labels. By default they are inferred.
        select_text_columns: Given the column names and whether the file has a header, returns the indices of the
            columns of delimited text to keep as text even if they are numeric.
    """
    check_file(path)
    suffix = (path.with_suffix("") if path.suffix.lower() in COMPRESSION_MODULES else path).suffix.lower()
    for description, suffixes in UNSUPPORTED_SUFFIXES.items():
        if suffix in suffixes.split():
            raise InputError(f"{path} is a {suffix} file, which is {description}")
    if suffix == ".mat":
        return read_matlab_table(path, variables)
    if variables:
        raise InputError(f"--variables {','.join(variables)} needs a .mat file, and {path} is not one; omit the option")
    if suffix in WORKBOOK_SUFFIXES:
        from denselab.io.spreadsheet import read_spreadsheet  # slow to import

        return read_spreadsheet(path)
    if suffix == ".parquet":
        from denselab.io.parquet import read_parquet  # slow to import

        return read_parquet(path)
    content, codec = convert_to_utf8(path, read_decompressed_bytes(path), encoding)
    if suffix == ".arff":
        from denselab.io.arff import read_arff

        table = read_arff(path, content)
    else:
        table = read_delimited(path, content, select_text_columns)
    if codec and not encoding and not codec.lower().startswith("utf"):
        table.notes.append(f"The file is not UTF-8, and was decoded as {codec}; --encoding overrides that.")
    return replace(table, encoding=codec)
