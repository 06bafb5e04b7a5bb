import io
import struct

import h5py
import numpy as np
import pytest
from scipy.io import savemat
from scipy.sparse import csc_array

from denselab.io.matlab import read_matrices
from denselab.io.tables import read_table
from denselab.utils.errors import InputError

X = np.arange(12.0).reshape(4, 3) / 2
Y = np.array([[10], [1], [2], [10]])
ONE_HOT = np.eye(10)[Y.ravel() - 1]


def save_hdf5(path, variables):
    """Write the format of MATLAB's `save -v7.3`."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            if getattr(value, "dtype", None) == np.dtype(object):
                cells = [write_variable(file, f"#refs#/{name}{index}", cell) for index, cell in enumerate(value.flat)]
                file[name] = np.array([[cell.ref for cell in cells]], h5py.ref_dtype)
                file[name].attrs["MATLAB_class"] = np.bytes_("cell")
            else:
                write_variable(file, name, value)


def write_variable(file, name, value):
    if isinstance(value, csc_array):
        group = file.create_group(name)
        group.update(data=value.data, ir=value.indices.astype("u8"), jc=value.indptr.astype("u8"))
        group.attrs["MATLAB_sparse"] = value.shape[0]
    elif isinstance(value, dict):
        file.create_group(name).update(value)
    else:
        file[name] = np.array([list(map(ord, value))], "u2").T if isinstance(value, str) else np.atleast_2d(value).T
    file[name].attrs["MATLAB_class"] = np.bytes_({str: "char", dict: "struct"}.get(type(value), "double"))
    return file[name]


@pytest.fixture(params=[savemat, save_hdf5])
def save_mat_file(request, tmp_path):
    def save_variables(**variables):
        request.param(tmp_path / "data.mat", variables)
        return tmp_path / "data.mat"

    return save_variables


@pytest.mark.parametrize("features", [X, X.T, csc_array(X)], ids=["rows", "columns", "sparse"])
@pytest.mark.parametrize("labels", [Y, Y.T * 1.0, ONE_HOT, ONE_HOT.T], ids=["column", "row", "one_hot", "one_hot.T"])
def test_orientations_give_same_table(save_mat_file, features, labels):
    table = read_table(save_mat_file(digits=labels, pixels=features, note="text", rate=np.ones((1, 1))))
    assert (list(table.frame), table.label_column, table.has_header) == (["x0", "x1", "x2", "digits"], "digits", False)
    np.testing.assert_array_equal(table.frame, np.hstack([X, Y]))
    assert table.frame["digits"].dtype == "int64"


def test_single_matrix_has_no_labels(save_mat_file):
    table = read_table(save_mat_file(X=X[:1]))
    assert (table.frame.to_dict("list"), table.label_column) == ({"x0": [0], "x1": [0.5], "x2": [1]}, "")


def test_prefers_x_and_y(save_mat_file):
    table = read_table(save_mat_file(Xval=X, yval=Y + 1, X=X, y=Y))
    assert table.frame["y"][0] == 10
    assert table.notes == ["Used X and y, and ignored Xval, yval; --variables overrides that."]


@pytest.mark.parametrize("labels", [["cat", "Köln", "cat", "dog"], [3.0, 1.0, 3.0, 2.5]])
def test_reads_labels_in_cell_array(save_mat_file, labels):
    names = np.array(["a", "b", "c"], object)
    table = read_table(save_mat_file(data=X, species=np.array(labels, object), names=names))
    assert table.frame["species"].tolist() == labels
    assert table.notes == ["Used data and species, and ignored names; --variables overrides that."]


def test_reads_labels_in_char_array(tmp_path):
    savemat(tmp_path / "data.mat", {"X": X, "y": np.array(["no ", "yes", "no ", "yes"])}, do_compression=True)
    assert read_table(tmp_path / "data.mat").frame["y"].tolist() == ["no", "yes", "no", "yes"]


@pytest.mark.parametrize("axis", [0, -1])
@pytest.mark.parametrize("labels", [{"labels": Y}, {}])
def test_flattens_stack_of_images_in_column_major_order(save_mat_file, axis, labels):
    images = [np.array([[1.0, 3], [2, 4]]) + 10 * index for index in range(4)]
    table = read_table(save_mat_file(images=np.stack(images, axis), **labels))
    assert table.frame.iloc[:, :4].to_numpy().tolist() == [[10 * row + x for x in (1, 2, 3, 4)] for row in range(4)]
    assert table.label_column == "".join(labels) and "Flattened images" in table.notes[0]


def test_rejects_ambiguous_example_axis(save_mat_file):
    with pytest.raises(InputError, match=r"X \(4x3x2\) could be along its first or its last"):
        read_table(save_mat_file(X=np.ones((4, 3, 2))))


def test_names_variables_of_unsupported_types(save_mat_file):
    nested = np.fromiter([X, X], object)
    notes = read_table(save_mat_file(X=X, options={"rate": 1.0}, y=nested)).notes
    assert "ignored options (unsupported type), y (unsupported type)" in notes[0]


def test_ambiguous_variables_must_be_selected(save_mat_file):
    path = save_mat_file(a=X, b=Y, c=Y + 1)
    with pytest.raises(InputError, match=r"a \(4x3\), b \(4x1\), c \(4x1\).*--variables X,y"):
        read_table(path)
    assert read_table(path, variables=["a", "c"]).frame["c"].tolist() == [11, 2, 3, 11]
    with pytest.raises(InputError, match="cannot use a, d"):
        read_table(path, variables=["a", "d"])


def test_rejects_label_count_mismatch(save_mat_file):
    with pytest.raises(InputError, match="y is not one label for each example in X"):
        read_table(save_mat_file(X=X, y=Y[:2]))


def test_rejects_oversized_sparse_matrix(save_mat_file):
    with pytest.raises(InputError, match="cells"):
        read_matrices(save_mat_file(X=csc_array((10**6, 1000))))


def test_rejects_truncated_file(save_mat_file):
    path = save_mat_file(X=X)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="damaged"):
        read_matrices(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# Created by Octave 8.4.0\n# name: X\n", "Octave's text format.*save -v7"),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer.*git lfs pull"),
        ("\n\n<!DOCTYPE html>\n<html>", "web page.*raw file"),
        ("1,2,3\n" * 50, "not a MATLAB file"),
    ],
)
def test_rejects_other_formats_with_mat_suffix(read_content, text, message):
    with pytest.raises(InputError, match=message):
        read_content(text, "data.mat")


def test_names_matlab_string_object_as_unused(read_content):
    def pack_element(data_type, content):
        return struct.pack("<2I", data_type, len(content)) + content + b"\0" * (-len(content) % 8)

    buffer = io.BytesIO()
    savemat(buffer, {"X": np.eye(3)})
    # An opaque object has flags, a name, a type system and a class, and then a matrix of references.
    names = b"".join(pack_element(1, name) for name in (b"note", b"MCOS", b"string"))
    opaque = pack_element(6, struct.pack("<2I", 17, 0)) + names + buffer.getvalue()[128:]
    table = read_content(buffer.getvalue() + pack_element(14, opaque), "t.mat")
    np.testing.assert_array_equal(table.frame, np.eye(3))
    assert "ignored note (unsupported type)" in table.notes[0]


def test_reads_original_ex3_weights(originals_directory):
    shapes = {name: matrix.shape for name, matrix in read_matrices(originals_directory / "ex3weights.mat").items()}
    assert shapes == {"Theta1": (25, 401), "Theta2": (10, 26)}
