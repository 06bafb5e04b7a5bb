import nbformat
import pytest
from course_helpers import get_cells, get_lessons, get_tasks, run_check

from denselab import checks

RELEASED_LESSONS = [
    "1_normalisers",
    "2_adagrad_against_adam",
    "3_location",
    "4_one_vs_all",
    "5_forward_propagation",
    "6_softmax_and_mnist",
    "7_first_layer_weights",
]


def read_notebooks(directory):
    return {path.stem: nbformat.read(path, as_version=4) for path in directory.rglob("*.ipynb")}


def get_sources(notebook, cell_type):
    return [cell.source for cell in notebook.cells if cell.cell_type == cell_type]


def test_each_lesson_has_objectives_tasks_a_prediction_and_questions():
    assert list(get_lessons())[1:8] == RELEASED_LESSONS and len(get_lessons()) == 13
    for name, notebook in get_lessons().items():
        cells = notebook.cells
        assert "will:\n\n- " in cells[0].source and get_cells(notebook, "task"), name
        prediction = next(index for index, cell in enumerate(cells) if "**Predict.**" in cell.source)
        for cell in (cells[prediction + 1], cells[-3], cells[-1]):
            assert cell in get_cells(notebook, "answer"), name


def test_student_edition_has_no_solutions(run_cli, tmp_path):
    assert "Wrote 13 notebooks" in run_cli("lessons", tmp_path).out
    notebooks = read_notebooks(tmp_path).values()
    assert {cell.source for each in notebooks for cell in get_cells(each, "answer")} == {"Your answer goes here."}
    sources = [cell.source for each in notebooks for cell in get_cells(each, "task")]
    assert len(sources) == len(get_tasks())
    for source in sources:
        with pytest.raises(checks.WrongAnswer, match="returns None"):
            run_check(source.removeprefix("def ").split("(")[0], source)


def test_chinese_edition_has_the_same_code(run_cli, tmp_path):
    assert run_cli("lessons", tmp_path, "--solutions", "--language", "zh").status == 0
    notebooks = read_notebooks(tmp_path)
    for name, english in get_lessons().items():
        first, *others = get_sources(english, "code")
        assert get_sources(notebooks[name], "code") == [first, 'checks.set_language("zh")', *others]
        assert not set(get_sources(notebooks[name], "markdown")) & set(get_sources(english, "markdown"))
    assert "$$z = \\sum_i w_i x_i + b" in "".join(get_sources(notebooks["0_neurons"], "markdown"))


def test_missing_notebook_is_restored_beside_an_edited_one(run_cli, tmp_path):
    run_cli("lessons", tmp_path)
    missing_path, edited_path = tmp_path / "1_normalisers.ipynb", tmp_path / "3_location.ipynb"
    original = missing_path.read_bytes()
    missing_path.unlink()
    edited_path.write_text("my answers")
    for _ in range(2):
        result = run_cli("lessons", tmp_path)
        assert result.status == 0 and "Kept 1 edited file: 3_location.ipynb" in result.out
        assert (missing_path.read_bytes(), edited_path.read_text()) == (original, "my answers")


def test_invalid_arguments_get_one_line(run_failing_cli, tmp_path):
    assert "remove --solutions" in run_failing_cli("lessons", tmp_path, "--nbgrader", "--solutions")
    assert "'fr'" in run_failing_cli("lessons", tmp_path, "--language", "fr")
    (tmp_path / "file").touch()
    assert "is a file" in run_failing_cli("lessons", tmp_path / "file")
