import io

import numpy as np
import pandas as pd
import pytest
from helpers import make_toy_frame
from PIL import Image, ImageDraw
from redraw import redraw_digit
from table_helpers import fit_linear_model, load_table, make_house_frame, make_price_class_frame, write_table

from denselab.datasets import ex3, mnist
from denselab.images.layout import rows_to_images
from denselab.model.serialization import load_model
from denselab.model_selection.schemes import choose_scheme, create_split
from denselab.training.data import encode_split
from denselab.training.ensemble import train_model
from denselab.training.export import save_model


@pytest.fixture
def save_linear_model(tmp_path):
    def fit_and_save(source, target="y"):
        save_model(fit_linear_model(source, target), tmp_path / "模型")
        return tmp_path / "模型"

    return fit_and_save


@pytest.fixture
def run_predict(run_cli, tmp_path):
    """Run `denselab predict`, which must succeed, and return its output as a DataFrame."""

    def run_command(model_directory, source, *arguments):
        result = run_cli("predict", model_directory, write_table(tmp_path, source), *arguments)
        assert result.status == 0, result.err
        return pd.read_csv(io.StringIO(result.out), keep_default_na=False)

    return run_command


@pytest.fixture(scope="module")
def digits():
    return mnist.load_mnist("test").head(100)


@pytest.fixture(scope="module")
def photo_paths(tmp_path_factory, digits):
    directory, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    for index, image in enumerate(rows_to_images(digits.drop(columns="label").to_numpy(), mnist.SIDE)):
        redraw_digit(image, rng).save(directory / f"{index:03}.jpg")
    return sorted(directory.iterdir())


def test_matches_columns_by_name(save_linear_model, run_predict, run_failing_cli, tmp_path):
    directory, frame = save_linear_model(make_house_frame(), "price"), make_house_frame(seed=1)
    expected = run_predict(directory, frame).prediction
    np.testing.assert_allclose(expected, frame.price, rtol=1e-4)
    reordered = frame[["view", "age", "area"]].rename(columns=str.upper).assign(extra="x")
    np.testing.assert_array_equal(run_predict(directory, reordered).prediction, expected)
    assert run_predict(directory, frame.iloc[[7]]).prediction.tolist() == [pytest.approx(expected[7], rel=1e-6)]
    assert "no column 'age'" in run_failing_cli("predict", directory, write_table(tmp_path, frame.drop(columns="age")))


def test_prints_notes_to_stderr(save_linear_model, run_cli, tmp_path):
    path = write_table(tmp_path, b"area,age,view\n,1,sea\n,,\n70,2,lake\n")
    result = run_cli("predict", save_linear_model(make_house_frame(), "price"), path)
    assert len(result.out.splitlines()) == 3
    assert all(note in result.err for note in ("Skipped 1 empty row", "area (1 row)", "view (1 row, such as 'lake')"))


@pytest.mark.parametrize("labels", [["cheap", "fair", "dear"], [1, 2, 10], [True, True, False]])
def test_returns_original_labels(save_linear_model, run_predict, labels):
    frame = make_price_class_frame(labels)
    output, classes = run_predict(save_linear_model(frame, "price"), frame, "--probabilities"), sorted(set(labels))
    assert list(output) == ["prediction", *(f"probability_{label}" for label in classes)]
    assert output.prediction.dtype == frame.price.dtype and (output.prediction == frame.price).mean() > 0.85
    np.testing.assert_array_equal(np.take(classes, output.iloc[:, 1:].to_numpy().argmax(axis=1)), output.prediction)


def test_error_names_invalid_cell(save_linear_model, run_failing_cli, tmp_path):
    directory = save_linear_model(make_toy_frame().assign(day=pd.date_range("2020-01-01", periods=200).astype(str)))
    messages = {b"1,12 lb,1,1,1,2020-02-02": "'12 lb' in column 'b'", b"1,1,1,1,1,soon": "'soon' in column 'day'"}
    for row, message in messages.items():
        path = write_table(tmp_path, b"a,b,c,d,e,day\n1,1,1,1,1,2020-02-02\n" + row)
        assert f"row 2 has {message}" in run_failing_cli("predict", directory, path)


def test_kept_columns_are_verbatim(save_linear_model, run_predict, run_cli, tmp_path):
    directory = save_linear_model(make_toy_frame(class_count=2))
    content = b"Id,a,b,c,d,e\n007,9,0,0,0,0\nNA,-9,0,0,0,0\n=1+1,9,0,0,0,0\n"
    output = run_predict(directory, content, "--keep", "id", "--name", "Survived")
    assert output.to_dict("list") == {"Id": ["007", "NA", "'=1+1"], "Survived": [1, 0, 1]}

    path = write_table(tmp_path, b"Part  No,a,b,c,d,e\n1.50,9,0,0,0,0\n2.10,-9,0,0,0,0\n")
    lines = run_cli("predict", directory, path, "--keep", "Part  No").out.splitlines()
    assert lines == ["Part No,prediction", "1.50,1", "2.10,0"]


def test_non_digit_image_equals_its_row(save_linear_model, run_predict, tmp_path):
    rng, images = np.random.default_rng(0), [Image.new("L", (28, 28)) for _ in range(200)]
    for index, image in enumerate(images):  # the shapes reach the border, as Fashion-MNIST's do
        ImageDraw.Draw(image).ellipse((0, 4, 27, 23) if index % 2 else (4, 0, 23, 27), fill=int(rng.integers(100, 255)))
    # Noisy labels keep the probabilities from saturating, which would hide a difference.
    labels = (np.arange(200) + (rng.random(200) < 0.3)) % 2
    frame = pd.DataFrame(np.reshape(images, (200, -1))).add_prefix("pixel").assign(y=labels)
    directory = save_linear_model(frame)
    images[1].save(tmp_path / "coat.png")
    from_image = run_predict(directory, tmp_path / "coat.png", "--probabilities").iloc[:, 1:]
    np.testing.assert_allclose(from_image, run_predict(directory, frame.iloc[[1]], "--probabilities"), atol=1e-5)


def test_tabular_model_rejects_image(save_linear_model, run_failing_cli, cases_directory):
    directory = save_linear_model(make_house_frame(), "price")
    assert "cannot read images" in run_failing_cli("predict", directory, cases_directory / "zero.png")


@pytest.mark.slow
def test_model_of_ex3_file_reads_photos_and_keeps_label_10(
    dataset_registry, digits, photo_paths, run_predict, tmp_path
):
    settings = {"hidden": [128, 128, 128], "optimiser": "muon", "steps": 150}
    table, _ = load_table(dataset_registry.get_ex3_file(), "y", settings, name="ex3data1.mat")
    split = create_split(table, seed=0, test=choose_scheme(table, seed=0).folds[0])
    result = train_model(table.recipe, encode_split(table.recipe, split), seed=0)
    assert result.metrics["test_accuracy"] > 0.92
    save_model(result.require_model(), tmp_path / "model")
    output = run_predict(tmp_path / "model", *photo_paths[:30])
    assert (output.prediction == digits.label[:30].replace(0, 10)).mean() > 0.8 and 10 in output.prediction.tolist()


@pytest.mark.slow
@pytest.mark.parametrize(("name", "side"), [("mnist_dnn", 28), ("ex3_forward", 20)])
def test_pipeline_model_reads_photos(run_predict, full_run, digits, photo_paths, tmp_path, name, side):
    directory = full_run.directory / name / "models" / name
    is_correct = load_model(directory).predict(digits if side == 28 else ex3.convert_from_mnist(digits)) == digits.label
    output = run_predict(directory, *photo_paths, "--seen", tmp_path)
    assert output.file.tolist() == list(map(str, photo_paths))
    assert (output.prediction == digits.label)[is_correct].mean() >= 0.95
    assert Image.open(tmp_path / "000.seen.png").size == (side, side)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pixels_0_to_1", "pixels_dark_on_light", "pixels_from_1"])
def test_converts_and_reports_other_pixel_formats(run_cli, full_run, cases_directory, name):
    directory = full_run.directory / "mnist_dnn/models/mnist_dnn"
    result = run_cli("predict", directory, cases_directory / f"{name}.csv", "--keep", "label")
    output = pd.read_csv(io.StringIO(result.out))
    assert (output.label == output.prediction).mean() >= 0.9 and result.err


@pytest.mark.slow
def test_skips_blank_image_and_expands_directory_and_wildcard(run_cli, full_run, cases_directory):
    directory = full_run.directory / "mnist_dnn/models/mnist_dnn"
    result = run_cli("predict", directory, cases_directory / "zero.png", cases_directory / "blank.png")
    assert (result.status, result.out.splitlines()[1:]) == (1, [f"{cases_directory / 'zero.png'},0"])
    assert "blank.png shows no digit" in result.err
    output = run_cli("predict", directory, cases_directory).out
    assert output == run_cli("predict", directory, cases_directory / "*.png").out
    assert f"{cases_directory / 'three_dashed.png'},3" in output
