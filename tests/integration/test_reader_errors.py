"""Edited results and skipped header rows, as the commands report them."""

import pytest
from helpers import TEST_DATA
from json_edits import generate_edits
from table_helpers import load_table

from denselab.report.pages import get_image_name, render_chapter_page
from denselab.report.results import load_results
from denselab.utils.errors import InputError


@pytest.mark.parametrize("settings", [{}, {"output": "softmax"}])
def test_missing_column_error_names_the_skipped_header_row(settings):
    with pytest.raises(InputError, match=r"no column 'y'.*skipped as title or subheader rows: 'Habits y'"):
        load_table(b"Habits,,,,y\na,b,c,d,Response\n" + b"1,2,3,4,No\n" * 5, "y", settings)


def test_edited_results_are_refused_in_one_line_or_rendered(tmp_path):
    original, refusal_count = load_results(TEST_DATA / "format_2/adagrad_vs_adam"), 0
    directory = tmp_path / original.pipeline
    (directory / "for_phones").mkdir(parents=True)
    for name in (get_image_name(figure, narrow) for figure in original.figures for narrow in (False, True)):
        (directory / name).touch()  # so that the page does not draw it
    for description, text in generate_edits(original.to_json(), 150):
        (directory / "results.json").write_text(text)
        try:
            assert b"</html>" in render_chapter_page(tmp_path, [load_results(directory)]), description
        except InputError as error:
            assert "results.json" in str(error) and "\n" not in str(error), description
            refusal_count += 1
    assert 0 < refusal_count < 150
