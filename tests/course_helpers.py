"""The lessons' tasks, without their training runs."""

import ast
import linecache
from functools import cache

from denselab.course.notebooks import load_lessons

get_lessons = cache(load_lessons)


def get_cells(notebook, tag):
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", [])]


@cache
def get_tasks():
    """Each task's lesson, solution and check, by the name of its function."""
    return {
        ast.parse(task.source).body[0].name: (notebook, task.source, check.source)
        for notebook in get_lessons().values()
        for task, check in zip(get_cells(notebook, "task"), get_cells(notebook, "check"), strict=True)
    }


def run_check(task_name, answer_source, seed=0):
    """Run the lesson's check cell on `answer_source`, which can use the lesson's imports and other functions."""
    notebook, _, check_source = get_tasks()[task_name]
    nodes = [node for cell in notebook.cells if cell.cell_type == "code" for node in ast.parse(cell.source).body]
    definitions = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef)]
    exec(compile(ast.Module(definitions), "<lesson>", "exec"), namespace := {})
    linecache.cache["answer-cell"] = (0, None, answer_source.splitlines(True), "answer-cell")  # as IPython does
    exec(compile(answer_source, "answer-cell", "exec"), namespace)
    exec(f"{check_source.removesuffix(')')}, seed={seed})", namespace)
