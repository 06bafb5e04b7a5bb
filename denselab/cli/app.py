"""The commands and their options. Slow imports are inside each command, so that help and usage errors are immediate."""

import io
import shlex
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NoReturn

import typer

from denselab.cli.startup import import_tensorflow
from denselab.utils.errors import InputError
from denselab.utils.text import escape_control_characters

if TYPE_CHECKING:
    from denselab.preprocessing.loading import ReadOptions
    from denselab.recipes.recipe import Recipe

app = typer.Typer(
    help="Small dense networks: a textbook's exercises, Andrew Ng's ex3, and your own data.",
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

DEFAULT_OUTPUT_DIRECTORY = Path("outputs")
TARGET_HELP = "The column to predict: its name, or its index from 0 (-1 is the last)."
OutputDirectory = Annotated[Path, typer.Option("--out", metavar="DIR", help="The output directory.")]
SeedCount = Annotated[
    int, typer.Option("--seeds", min=1, max=1000, metavar="N", help="Train with the seeds 0 to N - 1.")
]
DataDir = Annotated[Path | None, typer.Option(metavar="DIR", help="Use the original course files in this directory.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a recipe's setting, as in hidden=20,20. Repeatable."),
]
RecipeName = Annotated[str, typer.Option(metavar="NAME_OR_PATH", help="A bundled recipe, or your own TOML file.")]
TaskName = Annotated[
    Literal["regression", "classification"] | None, typer.Option(help="Default: inferred from the target.")
]
SplitBy = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="A column of times or groups to validate by, or random. Inferred by default."),
]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="A text file's encoding, as in gbk or cp949.")]
Variables = Annotated[str | None, typer.Option(metavar="X,Y", help="The variables to read from a .mat file.")]
FileFormat = Annotated[Literal["png", "svg", "pdf"], typer.Option("--format", help="The figures' format.")]
ModelDirectory = Annotated[Path, typer.Argument(exists=True, file_okay=False, help="A saved model's directory.")]


@app.command("run")
def run_pipelines(
    names: Annotated[list[str] | None, typer.Argument(metavar="NAME", help="Pipelines to run. Default: all.")] = None,
    output_directory: OutputDirectory = DEFAULT_OUTPUT_DIRECTORY,
    seed_count: SeedCount = 10,
    data_dir: DataDir = None,
    assignments: Assignments = None,
    ladder: Annotated[
        bool, typer.Option("--ladder", help="In beat_the_book, train each ablation step over 5 seeds.")
    ] = False,
    file_format: FileFormat = "png",
) -> None:
    """Run the chapter's pipelines."""
    from denselab.cli.run import run_command

    run_command(names or [], output_directory, seed_count, data_dir, assignments or [], ladder, file_format)


@app.command("curves")
def draw_curves(output_directory: OutputDirectory = DEFAULT_OUTPUT_DIRECTORY, file_format: FileFormat = "png") -> None:
    """Redraw the loss curves from saved results."""
    from denselab.cli.curves import redraw_curves

    redraw_curves(output_directory, file_format)


@app.command("lessons")
def write_lessons(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="The output directory.")],
    solutions: Annotated[bool, typer.Option("--solutions", help="Include the solutions and model answers.")] = False,
    nbgrader: Annotated[bool, typer.Option("--nbgrader", help="Write a course directory for nbgrader.")] = False,
    language: Annotated[Literal["en", "zh"], typer.Option(help="English or Chinese.")] = "en",
) -> None:
    """Write the course's lessons as Jupyter notebooks."""
    from denselab.cli.lessons import write_course

    write_course(directory, solutions, nbgrader, language)


@app.command("play")
def start_playground(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="The port; 0 selects a free one.")] = 8765,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the URL.")] = False,
) -> None:
    """Watch a network train, in your browser."""
    if find_spec("nicegui") is None:
        raise InputError("the playground needs NiceGUI; in the clone, run: sh install.sh")
    import_tensorflow()
    from denselab.playground.server import serve_playground

    serve_playground(port, open_browser=not no_browser)


@app.command("listing")
def print_listing(
    recipe: Annotated[str, typer.Argument(metavar="NAME_OR_PATH", help="A recipe that names its dataset.")],
    assignments: Assignments = None,
) -> None:
    """Print a recipe as a Keras script that loads its data, trains, and prints its score."""
    settings = _resolve_recipe(recipe, assignments, None)
    if settings.dataset is None:
        raise InputError(
            f"the recipe {recipe!r} names no dataset; add --set dataset=housing, or see the report of `train`"
        )
    import_tensorflow()
    from denselab.cli.listing import generate_recipe_listing

    print(generate_recipe_listing(settings, settings.dataset))


@app.command("train")
def train_from_file(
    context: typer.Context,
    file: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="A table: CSV, Excel, ARFF, Parquet or .mat.")
    ],
    targets: Annotated[list[str], typer.Option("--target", metavar="COLUMN", help=TARGET_HELP)],
    output_directory: Annotated[Path, typer.Option("--out", metavar="DIR", help="The model's directory.")],
    recipe: RecipeName = "default",
    task: TaskName = None,
    assignments: Assignments = None,
    split_by: SplitBy = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="The seed of the folds and the training.")] = 0,
    encoding: Encoding = None,
    variables: Variables = None,
) -> None:
    """Train and cross-validate a model on your own file."""
    from denselab.model.directory import REPORT_FILE, RESULTS_FILE, check_model_directory

    target, settings = _get_single_target(targets), _resolve_recipe(recipe, assignments, task)
    check_model_directory(output_directory, RESULTS_FILE, REPORT_FILE)
    import_tensorflow()
    from denselab.cli.train import train_on_file

    train_on_file(
        file, _parse_read_options(encoding, variables), target, settings, split_by, seed, output_directory, context.obj
    )


@app.command("predict")
def print_predictions(
    model: ModelDirectory,
    files: Annotated[list[Path], typer.Argument(help="Tables, images of digits, or a directory of images.")],
    keep: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Copy this column too. Repeatable.")] = None,
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="The prediction column's name.")] = "prediction",
    probabilities: Annotated[bool, typer.Option("--probabilities", help="Add a column for each class.")] = False,
    interval: Annotated[
        float | None, typer.Option(metavar="LEVEL", help="Add low and high: a prediction interval, such as 0.9.")
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(metavar="P", help="Of two classes, predict the positive one from this probability.")
    ] = None,
    seen: Annotated[Path | None, typer.Option(metavar="DIR", help="Save each image after preprocessing.")] = None,
    encoding: Encoding = None,
    variables: Variables = None,
) -> None:
    """Write a saved model's predictions to standard output, as CSV."""
    from denselab.cli.predict import OutputColumns, predict_files

    columns = OutputColumns(keep or [], name, probabilities, interval)
    if not predict_files(model, files, _parse_read_options(encoding, variables), columns, seen, threshold):
        raise typer.Exit(1)


@app.command("evaluate")
def print_evaluation(
    model: ModelDirectory,
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A table that has the target.")],
    encoding: Encoding = None,
    variables: Variables = None,
) -> None:
    """Score a saved model on new labelled rows."""
    from denselab.cli.evaluate import evaluate_file

    evaluate_file(model, file, _parse_read_options(encoding, variables))


@app.command("export")
def export_for_serving(
    model: ModelDirectory,
    path: Annotated[Path, typer.Option("--out", metavar="PATH", help="A .keras file, or a SavedModel's directory.")],
    export_format: Annotated[
        Literal["keras", "saved_model"] | None, typer.Option("--format", help="Default: keras for a .keras file.")
    ] = None,
) -> None:
    """Write a saved model as one Keras model that takes raw columns, and loads without denselab."""
    from denselab.utils.output import check_writable

    is_file = path.suffix == ".keras"
    if export_format and is_file != (export_format == "keras"):
        raise InputError(
            f"--out must end in .keras for --format keras, and only for it; {path} does not suit {export_format}"
        )
    check_writable(path.parent if is_file else path, [path.name if is_file else "saved_model.pb"], "export")
    import_tensorflow()
    from denselab.cli.export import export_model

    export_model(model, "keras" if is_file else "saved_model", path)


@app.command("sweep")
def sweep_grid(
    source: Annotated[str, typer.Argument(help="A recipe, to sweep on its own data; or, with --target, your file.")],
    grid: Annotated[
        list[str],
        typer.Option(metavar="KEY=VALUE,...", help="A setting to vary, as in hidden=[10],[20,20]. Repeatable."),
    ],
    targets: Annotated[list[str] | None, typer.Option("--target", metavar="COLUMN", help=TARGET_HELP)] = None,
    recipe: RecipeName = "default",
    task: TaskName = None,
    assignments: Assignments = None,
    split_by: SplitBy = None,
    output_directory: OutputDirectory = DEFAULT_OUTPUT_DIRECTORY / "sweep",
    seed_count: SeedCount = 10,
    data_dir: DataDir = None,
    encoding: Encoding = None,
    variables: Variables = None,
) -> None:
    """Train a grid of hyperparameters over seeds, and rank them on the validation set."""
    from denselab.datasets.data_directory import DataDirectory
    from denselab.recipes.grid import check_grid
    from denselab.recipes.overrides import parse_grid
    from denselab.utils.output import check_writable

    target = _get_single_target(targets) if targets else None
    if target is None and Path(source).suffix not in ("", ".toml"):
        raise InputError(f"to sweep on {source}, name the column to predict with --target")
    if target is None and split_by:
        raise InputError(f"--split-by {split_by!r} needs your own file; give the file, and --target")
    if target is not None and not Path(source).is_file():
        raise InputError(f"there is no file {source}; check the path")
    settings, values = _resolve_recipe(source if target is None else recipe, assignments, task), parse_grid(grid)
    check_grid(settings, values, seed_count)
    data_directory = DataDirectory(data_dir)
    check_writable(output_directory, ["sweep.csv", "sweep.png"], "sweep")
    import_tensorflow()
    from denselab.cli.sweep import sweep_bundled_data, sweep_file

    if target is None:
        sweep_bundled_data(settings, values, data_directory, seed_count, output_directory)
    else:
        options = _parse_read_options(encoding, variables)
        sweep_file(Path(source), options, target, settings, split_by, values, seed_count, output_directory)


def _get_single_target(targets: list[str]) -> str:
    if len(set(targets)) > 1:
        raise InputError(f"a model predicts one column, and --target names {', '.join(targets)}; train one for each")
    return targets[0]


def _parse_read_options(encoding: str | None, variables: str | None) -> ReadOptions:
    from denselab.preprocessing.loading import ReadOptions

    return ReadOptions(encoding, [name.strip() for name in variables.split(",")] if variables else [])


def _resolve_recipe(name_or_path: str, assignments: list[str] | None, task: str | None) -> Recipe:
    from denselab.recipes.overrides import parse_overrides
    from denselab.recipes.recipe import load_recipe

    recipe = load_recipe(name_or_path).with_settings(parse_overrides(assignments or []))
    if task == "regression":
        return recipe.with_settings({"output": "linear"})
    if task == "classification" and recipe.output in ("auto", "linear"):
        return recipe.with_settings({"output": "sigmoid" if recipe.label_separator else "softmax"})
    return recipe


def main(*command: str, arguments: Sequence[str] | None = None) -> NoReturn:
    """Run the command line. A script passes in `command` the arguments that precede its user's."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a cp1252 console cannot encode every name
            stream.reconfigure(errors="backslashreplace")
    arguments = [*command, *(sys.argv[1:] if arguments is None else arguments)]
    command_line = shlex.join(["denselab", *arguments])
    try:
        sys.exit(app(arguments or ["--help"], prog_name="denselab", standalone_mode=False, obj=command_line))
    except typer.TyperException as error:
        _exit_with_error(f"{error.format_message()} See --help.", status=2)
    except InputError as error:
        _exit_with_error(str(error))
    except OSError as error:
        _exit_with_error(f"{error.strerror}: {error.filename}" if error.filename else str(error.strerror or error))
    except MemoryError:
        _exit_with_error("out of memory; use fewer rows, a smaller batch_size or smaller hidden layers")


def _exit_with_error(message: str, status: int = 1) -> NoReturn:
    print("denselab:", *escape_control_characters(message).splitlines(), file=sys.stderr)
    sys.exit(status)
