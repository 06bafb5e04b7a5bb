"""`denselab lessons`."""

from pathlib import Path

from denselab.course.notebooks import Edition, write_notebooks
from denselab.utils.errors import InputError
from denselab.utils.terminal import print_message
from denselab.utils.text import format_count
from denselab.utils.translations import Language


def write_course(directory: Path, solutions: bool, nbgrader: bool, language: Language) -> None:
    if solutions and nbgrader:
        raise InputError("--nbgrader already includes the solutions, in its source notebooks; remove --solutions")
    edition: Edition = "nbgrader" if nbgrader else "solutions" if solutions else "student"
    written, edited = write_notebooks(directory, edition, language)
    count = sum(name.endswith(".ipynb") for name in written)
    print_message(f"Wrote {format_count(count, 'notebook')} to {directory.absolute()}.")
    if edited:
        print_message(f"Kept {format_count(len(edited), 'edited file')}: {', '.join(edited)}. Move one to restore it.")
    next_command = "nbgrader generate_assignment week1" if nbgrader else "jupyter notebook"
    print_message(f"In that directory, run: {next_command}")
