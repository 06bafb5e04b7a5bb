import gzip
import os
import subprocess
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from format_writers import write_ods_xml, write_xlsx

from denselab.io import limits
from denselab.io.tables import read_table
from denselab.utils.errors import InputError

CSV = "size,rooms,kind\n1.5,3,flat\n20.25,4,None\n-3.0,5,NA\n"


@pytest.mark.parametrize(("limit", "size"), [("MAX_ROWS", 3), ("MAX_COLUMNS", 3), ("MAX_CELLS", 9)])
def test_limits_are_inclusive(read_content, monkeypatch, limit, size):
    monkeypatch.setattr(limits, limit, size)
    assert read_content(CSV).frame.shape == (3, 3)
    monkeypatch.setattr(limits, limit, size - 1)
    with pytest.raises(InputError, match=f"limit of {size - 1} "):
        read_content(CSV)


def test_rejects_excessive_compression_ratio(read_content, monkeypatch):
    monkeypatch.setattr(limits, "RATIO_CHECK_MIN_BYTES", 1000)
    with pytest.raises(InputError, match="bytes of data"):
        read_content(gzip.compress(b"0" * 10**6), "zeros.csv.gz")


def test_arff_row_limit_is_inclusive_and_ignores_comments(read_content, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 2)
    content = "@relation r\n@attribute x numeric\n@data\n1\n% comment\n\n2"
    assert len(read_content(content, "t.arff").frame) == 2
    with pytest.raises(InputError, match="limit of 2 rows"):
        read_content(content + "\n3", "t.arff")


def create_ods_row(row_count, column_count, text=None):
    cell = f'<table:table-cell table:number-columns-repeated="{column_count}"'
    cell += f' office:value-type="string"><text:p>{text}</text:p></table:table-cell>' if text else "/>"
    return f'<table:table-row table:number-rows-repeated="{row_count}">{cell}</table:table-row>'


def test_empty_padding_of_libreoffice_is_within_limits(tmp_path):
    rows = create_ods_row(1, 1, "name") + create_ods_row(2, 1, "value") + create_ods_row(1_048_573, 16_384)
    write_ods_xml(tmp_path / "padded.ods", rows)
    assert read_table(tmp_path / "padded.ods").frame.to_dict("list") == {"name": ["value", "value"]}


def write_xlsx_xml(path, rows, shared_string="a"):
    write_xlsx(template_path := path.with_suffix(".template"), [["a"]])
    members = {
        "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>",
        "xl/sharedStrings.xml": f"<sst><si><t>{shared_string}</t></si></sst>",
    }
    with zipfile.ZipFile(template_path) as template, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in ({name: template.read(name) for name in template.namelist()} | members).items():
            archive.writestr(name, content)
    template_path.unlink()


def write_oversized_files(directory):
    """Write small files that each need about 2 GB or more when loaded."""
    write_ods_xml(directory / "cells.ods", create_ods_row(1_000_000, 16_000, "a"))
    write_ods_xml(directory / "within_cell_limit.ods", create_ods_row(1_000_000, 90, "a"))
    write_ods_xml(directory / "text.ods", create_ods_row(10_000, 10, "a" * 10**5))
    write_ods_xml(directory / "spaces.ods", create_ods_row(2, 1, 'a<text:s text:c="2000000000"/>'))
    first_row, cell = '<row r="1"><c r="A1"><v>1</v></c></row>', "<c><v>1</v></c>"
    write_xlsx_xml(directory / "corner.xlsx", f"{first_row}<row><c r='GA1000000'><v>1</v></c></row>")
    write_xlsx_xml(directory / "no_references.xlsx", f'{first_row}<row r="1000000">{cell * 200}</row>')
    write_xlsx_xml(directory / "shared.xlsx", '<row><c t="s"><v>0</v></c></row>' * 10_000, "a" * 10**6)
    strings = pa.DictionaryArray.from_arrays(np.zeros(10_000, "int32"), ["a" * 10**6])
    pq.write_table(pa.table({"text": strings}), directory / "text.parquet", compression="zstd", store_schema=False)
    nulls = pa.table({f"x{index}": pa.nulls(5_000_000) for index in range(49)})
    pq.write_table(nulls, directory / "nulls.parquet")
    header = "@relation r\n" + "".join(f"@attribute x{index} numeric\n" for index in range(10_000))
    (directory / "sparse.arff").write_text(header + "@data\n" + "{}\n" * 100_000)
    rows = b"@relation r\n@attribute x numeric\n@data\n" + b"1\n" * (limits.MAX_ROWS + 1)
    (directory / "rows.arff.gz").write_bytes(gzip.compress(rows, 1))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce RLIMIT_DATA")
def test_oversized_files_are_refused_under_a_memory_cap(tmp_path):
    program = """
import resource, sys
from pathlib import Path
from denselab.io.tables import read_table
from denselab.utils.errors import InputError

resource.setrlimit(resource.RLIMIT_DATA, (1500 * 2**20,) * 2)
for name in sys.argv[1:]:
    try:
        read_table(Path(name))
    except InputError as error:
        print(error)
"""
    write_oversized_files(tmp_path)
    paths = sorted(tmp_path.iterdir())
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}  # each thread reserves memory
    process = subprocess.run([sys.executable, "-c", program, *paths], capture_output=True, text=True, env=environment)
    assert process.returncode == 0, process.stderr
    assert [line.split(" exceeds the limit of ")[0] for line in process.stdout.splitlines()] == list(map(str, paths))


def test_delta_encoded_strings_count_towards_the_limit(tmp_path, monkeypatch):
    path, table = tmp_path / "delta.parquet", pa.table({"text": ["a" * 1000] * 2000})
    pq.write_table(table, path, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY")
    assert read_table(path).frame["text"].tolist() == table["text"].to_pylist()
    monkeypatch.setattr(limits, "MAX_BYTES", 10**6)
    with pytest.raises(InputError, match="bytes of data"):
        read_table(path)
