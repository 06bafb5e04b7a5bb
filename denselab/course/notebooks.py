"""Conversion of the lesson scripts to Jupyter notebooks.

A script is in Jupytext's percent format, and three cell tags give it its structure:

- `task`: one function, whose body the student writes.
- `check`: one call of `denselab.checks`, worth the cell's `points`.
- `answer`: a model answer in Markdown. With `points` it is graded; without, it is a prediction.
"""

import ast
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import jupytext
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from denselab.course.grading import add_grading_metadata, generate_config, get_week
from denselab.course.prose import translate_markdown
from denselab.utils.errors import InputError
from denselab.utils.output import check_writable, write_files_atomically
from denselab.utils.resources import get_bundled_directory
from denselab.utils.translations import Language, load_translations

type Edition = Literal["student", "solutions", "nbgrader"]

KERNEL_SPEC = {"name": "python3", "display_name": "Python 3", "language": "python"}
ANSWER_PLACEHOLDER = "Your answer goes here."


def write_notebooks(directory: Path, edition: Edition, language: Language = "en") -> tuple[list[str], list[str]]:
    """Write a notebook for each lesson. Return the paths that were written, and those that were kept as edited."""
    translations = load_translations(get_bundled_directory("lessons"), language)
    placeholder = translations.get(ANSWER_PLACEHOLDER, ANSWER_PLACEHOLDER)
    files = {"nbgrader_config.py": generate_config(placeholder).encode()} if edition == "nbgrader" else {}
    for name, notebook in load_lessons().items():
        if language != "en":
            _translate_notebook(notebook, language, translations)
        _convert_cells(notebook, edition, placeholder)
        path = f"source/week{get_week(name)}/{name}" if edition == "nbgrader" else name
        files[f"{path}.ipynb"] = jupytext.writes(notebook, "ipynb").encode()
    edited = [name for name in files if _is_edited(directory, name)]
    write_files_atomically(directory, {name: files[name] for name in files if name not in edited}, "lessons")
    return [name for name in files if name not in edited], edited


def load_lessons() -> dict[str, NotebookNode]:
    """Return each solved lesson by name, in the order of study."""
    scripts = sorted(get_bundled_directory("lessons").glob("[0-9]*.py"), key=lambda path: int(path.stem.split("_")[0]))
    lessons = {script.stem: jupytext.reads(script.read_text(encoding="utf-8"), "py:percent") for script in scripts}
    for notebook in lessons.values():
        notebook.metadata = {"kernelspec": KERNEL_SPEC}
        for index, cell in enumerate(notebook.cells):
            cell.id = f"cell-{index}"  # the default is random, which would make each write differ
    return lessons


def _is_edited(directory: Path, name: str) -> bool:
    try:
        check_writable(directory, [name], "lessons")
    except InputError:
        return (directory / name).is_file()  # the write reports any other problem
    return False


def _translate_notebook(notebook: NotebookNode, language: Language, translations: Mapping[str, str]) -> None:
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = translate_markdown(cell.source, translations)
    index = next(index for index, cell in enumerate(notebook.cells) if cell.cell_type == "code")
    notebook.cells.insert(index + 1, new_code_cell(f'checks.set_language("{language}")', id="language"))


def _convert_cells(notebook: NotebookNode, edition: Edition, placeholder: str) -> None:
    for cell in notebook.cells:
        tags, points = cell.metadata.get("tags", []), cell.metadata.pop("points", 0)
        if "task" in tags and edition != "solutions":
            header, body = _split_function(cell.source)
            solution = f"    ### BEGIN SOLUTION\n{body}\n    ### END SOLUTION"
            cell.source = f"{header}\n{solution if edition == 'nbgrader' else '    # Your code goes here.'}"
        elif "answer" in tags and edition == "student":
            cell.source = placeholder
        if edition == "nbgrader":
            add_grading_metadata(cell, points)


def _split_function(source: str) -> tuple[str, str]:
    """Return the signature and docstring of the function in `source`, and the rest of its body."""
    (function,) = ast.parse(source).body
    assert isinstance(function, ast.FunctionDef), "a task cell must contain exactly one function"
    lines, end = source.splitlines(), function.body[0].end_lineno
    return "\n".join(lines[:end]), "\n".join(lines[end:])
