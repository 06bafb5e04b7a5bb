"""Writers of each table format, independent of denselab's readers. `rows` are Python values, with the header first."""

import csv
import datetime
import zipfile
from xml.sax.saxutils import escape

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

ODS_MEDIA_TYPE = "application/vnd.oasis.opendocument.spreadsheet"


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def write_xlsx(path, rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(path)


def write_ods(path, rows):
    write_ods_xml(
        path, "".join(f"<table:table-row>{''.join(map(format_ods_cell, row))}</table:table-row>" for row in rows)
    )


def format_ods_cell(cell):
    if cell is None:
        return "<table:table-cell/>"
    if isinstance(cell, str):
        return f'<table:table-cell office:value-type="string"><text:p>{escape(cell)}</text:p></table:table-cell>'
    if isinstance(cell, bool):
        kind, value = "boolean", str(cell).lower()
    elif isinstance(cell, datetime.date):
        kind, value = "date", cell.isoformat()
    elif isinstance(cell, datetime.time):
        kind, value = "time", cell.strftime("PT%HH%MM%SS")
    elif isinstance(cell, datetime.timedelta):
        kind, value = (
            "time",
            f"PT{cell // datetime.timedelta(hours=1):02}H{cell.seconds // 60 % 60:02}M{cell.seconds % 60:02}S",
        )
    else:
        return f'<table:table-cell office:value-type="float" office:value="{cell!r}"/>'
    return f'<table:table-cell office:value-type="{kind}" office:{kind}-value="{value}"/>'


def write_ods_xml(path, rows):
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("mimetype", ODS_MEDIA_TYPE)
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {namespaces}><office:body><office:spreadsheet><table:table table:name="data">'
            f"{rows}</table:table></office:spreadsheet></office:body></office:document-content>",
        )


def convert_to_columns(rows):
    return {name: cells for name, *cells in zip(*rows, strict=True)}


def write_parquet(path, rows):
    pq.write_table(pa.table(convert_to_columns(rows)), path)


def write_arff(path, rows):
    def format_cell(cell):
        text = cell.isoformat() if isinstance(cell, datetime.date) else str(cell)
        return "?" if cell is None else "'" + text.replace("'", "\\'") + "'" if isinstance(cell, str) else text

    kinds = {bool: "{False,True}", str: "string", datetime.date: "date yyyy-MM-dd", datetime.datetime: "date"}
    lines = ["@relation table"]
    for name, cells in convert_to_columns(rows).items():
        kind = kinds.get(type(next(cell for cell in cells if cell is not None)), "numeric")
        lines.append(f"@attribute {format_cell(name)} {kind}")
    path.write_text("\n".join([*lines, "@data", *(",".join(map(format_cell, row)) for row in rows[1:])]), "utf-8")


WRITERS = {"csv": write_csv, "xlsx": write_xlsx, "ods": write_ods, "parquet": write_parquet, "arff": write_arff}


def write_rows(directory, file_format, rows):
    WRITERS[file_format](path := directory / f"table.{file_format}", rows)
    return path
