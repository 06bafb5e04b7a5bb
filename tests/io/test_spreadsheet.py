import datetime

import openpyxl
import pandas as pd
import pytest
import xlwt
from format_writers import write_ods, write_xlsx

from denselab.io.tables import read_table
from denselab.utils.errors import InputError


def test_largest_sheet_keeps_its_types(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes come first"])
    sheet = workbook.create_sheet("Sales")
    sheet.append(["Sales by day"])
    sheet.append([])
    sheet.append(["day", "price", "code", "sold", "n"])
    sheet.append([datetime.date(2024, 1, 2), 1.125, "01", True, 3])
    sheet.append([datetime.datetime(2024, 1, 3, 9, 30), "#DIV/0!", 7, False, 4])
    workbook.save(tmp_path / "sales.xlsx")
    table = read_table(tmp_path / "sales.xlsx")
    expected = {
        "day": [datetime.datetime(2024, 1, 2), datetime.datetime(2024, 1, 3, 9, 30)],
        "price": [1.125, None],
        "code": ["01", 7],
        "sold": [True, False],
        "n": [3, 4],
    }
    pd.testing.assert_frame_equal(table.frame, pd.DataFrame(expected))
    assert table.notes == [
        "Skipped as title, subheader or unit rows: 'Sales by day'.",
        "Read the sheet 'Sales', the largest of 2.",
    ]


def test_small_exponents_match_openpyxl(cases_directory):
    path = cases_directory / "small_exponents.xlsx"
    header, *rows = openpyxl.load_workbook(path).active.values
    frame = read_table(path).frame
    assert (tuple(frame), list(frame.itertuples(index=False, name=None))) == (header, rows)
    assert (frame == 1.038e-05).any(axis=None)


@pytest.mark.parametrize(("suffix", "write_rows"), [(".xlsx", write_xlsx), (".ods", write_ods)])
def test_times_and_durations_are_timedeltas_unless_mixed_with_text(tmp_path, suffix, write_rows):
    time, hour = datetime.time(9, 30, 5), datetime.timedelta(hours=1)
    rows = [["time", "duration", "mixed"], [time, 2 * hour, time], [None] * 3, [None, 36.5 * hour, "late"]]
    write_rows(path := tmp_path / f"times{suffix}", rows)
    table = read_table(path)
    assert table.frame["time"].dt.total_seconds().fillna(-1).tolist() == [34205, -1]
    assert table.frame["duration"].dt.total_seconds().tolist() == [7200, 131400]
    assert (table.frame["mixed"].tolist(), table.notes) == ([time, "late"], ["Skipped 1 empty row."])


def test_reads_xls(tmp_path):
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("data")
    for row_index, row in enumerate([["a", "b"], [1.5, "x"], [2, "y"]]):
        for column_index, cell in enumerate(row):
            sheet.write(row_index, column_index, cell)
    workbook.save(tmp_path / "old.xls")
    assert read_table(tmp_path / "old.xls").frame.to_dict("list") == {"a": [1.5, 2], "b": ["x", "y"]}


def test_rejects_invalid_empty_and_oversized_workbooks(read_content, tmp_path):
    with pytest.raises(InputError, match="not a workbook"):
        read_content("a,b\n1,2\n", "renamed.xlsx")
    workbook, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    workbook.save(path)
    with pytest.raises(InputError, match="no rows"):
        read_table(path)
    workbook.active["A1"] = workbook.active["XFD1048576"] = 1
    workbook.save(path)
    with pytest.raises(InputError, match="cells"):
        read_table(path)
