"""The metadata and the configuration that make the lessons the source notebooks of an nbgrader course."""

import ast
import json

from nbformat import NotebookNode

FIRST_LESSONS = (0, 4, 9)  # of each week
HIDDEN_SEEDS = (271, 828)


def get_week(lesson_name: str) -> int:
    number = int(lesson_name.split("_")[0])
    return sum(number >= first for first in FIRST_LESSONS)


def generate_config(answer_placeholder: str) -> str:
    return f"""c = get_config()

c.CourseDirectory.course_id = "denselab"
c.Execute.timeout = 120  # seconds for each cell; nbgrader then interrupts it, and runs the next cell
c.ClearSolutions.text_stub = {json.dumps(answer_placeholder)}
"""


def add_grading_metadata(cell: NotebookNode, points: int) -> None:
    """Mark `cell` as the student's or as read-only, give it its `points`, and add the hidden tests to a check."""
    tags, grade_id = cell.metadata.get("tags", []), cell.id
    if "check" in tags:
        call = ast.parse(cell.source, mode="eval").body
        assert isinstance(call, ast.Call), "a check cell must contain exactly one call"
        grade_id = f"check-{ast.unparse(call.args[0])}"
        hidden_tests = [f"{cell.source.removesuffix(')')}, seed={seed})" for seed in HIDDEN_SEEDS]
        cell.source = "\n".join([cell.source, "### BEGIN HIDDEN TESTS", *hidden_tests, "### END HIDDEN TESTS"])
    is_solution = "task" in tags or "answer" in tags
    is_graded = "check" in tags or "answer" in tags  # nbgrader requires that even of a prediction, which has 0 points
    cell.metadata["nbgrader"] = {
        "schema_version": 3,
        "grade_id": grade_id,
        "solution": is_solution,
        "locked": not is_solution,
        "grade": is_graded,
        "task": False,
    } | ({"points": points} if is_graded else {})
