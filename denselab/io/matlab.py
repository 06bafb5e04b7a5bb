"""The reader of MATLAB files, as named matrices or as one table of features and labels."""

import io
import math
import zlib
from collections.abc import Sequence
from contextlib import suppress
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from denselab.io import limits
from denselab.io.files import check_file
from denselab.io.typed_cells import build_column
from denselab.parsing.table import ParsedTable
from denselab.utils.errors import InputError
from denselab.utils.text import format_list

INTEGER_CLASSES = {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
NUMERIC_CLASSES = {"double", "single", "logical", "sparse", *INTEGER_CLASSES}
LABEL_CLASSES = {"cell", "char"}
HEADER_BYTES, TAG_BYTES, COMPRESSED_TYPE = 128, 8, 15  # of MAT-file versions 5 to 7

# By name: a numeric array, a column of labels with dtype object, or None for a variable of any other type.
Variables = dict[str, np.ndarray | None]


def read_matrices(path: Path) -> dict[str, np.ndarray]:
    """Return the file's real two-dimensional variables as dense float64 arrays, with MATLAB's shapes."""
    return {name: array for name, array in _read_variables(path).items() if array is not None and _is_matrix(array)}


def _is_matrix(array: np.ndarray) -> bool:
    return array.ndim == 2 and array.dtype != object


def _read_variables(path: Path) -> Variables:
    import h5py

    check_file(path)
    try:
        values = _read_hdf5_format(path) if h5py.is_hdf5(path) else _read_legacy_format(path)
        return {name: _convert_variable(value) for name, value in values.items()}
    except InputError:
        raise
    except Exception as error:  # SciPy's parser raises many exception types
        raise InputError(
            f"{path} is damaged or is not a MATLAB file; download it again, or save it with `save -v7`"
        ) from error


def _read_legacy_format(path: Path) -> dict[str, Any]:
    """Read MAT-file versions up to 7."""
    from scipy.io import matlab

    values, cell_count = dict[str, Any](), 0
    with path.open("rb") as file:
        # One stream per variable, because SciPy cannot even list a MATLAB string, table or datetime.
        streams = dict(matlab.varmats_from_mat(file)) if matlab.matfile_version(file)[0] else {"": file}
        for stream_name, stream in streams.items():
            values[stream_name] = None
            with suppress(TypeError):
                for name, shape, matlab_class in matlab.whosmat(stream):
                    is_vector = max(shape, default=0) == math.prod(shape)
                    if name.startswith("__") or not (
                        matlab_class in NUMERIC_CLASSES or (matlab_class in LABEL_CLASSES and is_vector)
                    ):
                        continue
                    limits.check_cell_count(path, cell_count := cell_count + math.prod(shape))
                    if matlab_class in LABEL_CLASSES and isinstance(stream, io.BytesIO):
                        _check_decompressed_size(path, stream.getvalue())
                    values[name] = matlab.loadmat(stream, variable_names=[name], spmatrix=False)[name]
    return {name: value for name, value in values.items() if name and not name.startswith("__")}


def _check_decompressed_size(path: Path, content: bytes) -> None:
    """Limit the one variable in `content`. The shape of a cell array says nothing of the size of its cells."""
    if COMPRESSED_TYPE in (content[HEADER_BYTES], content[HEADER_BYTES + 3]):  # in either byte order
        decompressor, byte_count = zlib.decompressobj(), 0
        for start in range(HEADER_BYTES + TAG_BYTES, len(content), 2**14):
            byte_count += len(decompressor.decompress(content[start : start + 2**14]))
            limits.check_byte_count(path, byte_count)


def _read_hdf5_format(path: Path) -> dict[str, Any]:
    """Read MAT-file version 7.3, which is HDF5 with every matrix transposed."""
    import h5py
    from scipy.sparse import csc_array

    values, cell_count = dict[str, Any](), 0

    def read_dataset(group: h5py.Group, name: str | h5py.Reference) -> np.ndarray:
        nonlocal cell_count
        dataset = group[name]
        # HDF5 can reference other files on the user's disk. MATLAB never writes such references.
        if dataset.external or dataset.is_virtual or dataset.file != file:
            raise InputError(f"{path} references data in other files; save it again with `save -v7`")
        limits.check_cell_count(path, cell_count := cell_count + dataset.size)
        return dataset[()]

    def read_array(key: str | h5py.Reference) -> np.ndarray:
        array, attributes = read_dataset(file, key).T, file[key].attrs
        if attributes.get("MATLAB_empty"):  # the dataset then holds the shape
            return np.empty(0)
        if _get_matlab_class(file[key]) == "char":
            return np.array([row.astype("<u2").tobytes().decode("utf-16-le", "replace") for row in array])
        return array

    with h5py.File(path) as file:
        for name in file:
            if name.startswith("#") or not isinstance(file.get(name, getlink=True), h5py.HardLink):
                continue
            node, values[name] = file[name], None
            matlab_class = _get_matlab_class(node)
            if "MATLAB_sparse" in node.attrs:
                indptr = read_dataset(node, "jc")
                shape = (int(node.attrs["MATLAB_sparse"]), len(indptr) - 1)
                limits.check_cell_count(path, cell_count := cell_count + math.prod(shape))
                arrays = (read_dataset(node, "data"), read_dataset(node, "ir"), indptr) if "data" in node else shape
                values[name] = csc_array(arrays, shape=shape)
            elif not isinstance(node, h5py.Dataset) or node.ndim < 2:
                continue
            elif matlab_class in NUMERIC_CLASSES or (matlab_class == "char" and node.ndim == 2):
                values[name] = read_array(name)
            elif matlab_class == "cell" and max(node.shape) == node.size:
                references = read_dataset(file, name).ravel()
                if all(_is_hdf5_label(file[reference]) for reference in references):
                    values[name] = np.fromiter(map(read_array, references), object)
    return values


def _get_matlab_class(node: Any) -> str:
    return np.asarray(node.attrs.get("MATLAB_class", "double")).astype(str).item()


def _is_hdf5_label(node: Any) -> bool:
    if (matlab_class := _get_matlab_class(node)) == "char" or node.attrs.get("MATLAB_empty"):
        return True
    return matlab_class in NUMERIC_CLASSES and getattr(node, "size", None) == 1


def _convert_variable(value: Any) -> np.ndarray | None:
    if value is None or value.dtype.kind not in "biufUO":
        return None
    if value.dtype.kind in "UO":
        return _convert_labels(value)
    if not isinstance(value, np.ndarray):
        value = value.tocsc()
        value.check_format()  # toarray does not validate the stored indices
        value = value.toarray()
    return value.astype("float64", copy=False)


def _convert_labels(array: np.ndarray) -> np.ndarray | None:
    """Return a column of the strings or numbers in a char or cell array, or None if a cell holds anything else."""
    cells = list(map(np.asarray, array.ravel()))
    if any(cell.size > 1 or cell.dtype.kind not in "biufU" for cell in cells):
        return None
    labels = [cell.item() if cell.size else None for cell in cells]
    # The rows of a char array are padded with spaces.
    return np.array([(label.rstrip() or None) if isinstance(label, str) else label for label in labels], object)[
        :, None
    ]


def read_matlab_table(path: Path, variables: Sequence[str]) -> ParsedTable:
    """Return the features as columns x0, x1, ..., and any labels as a last column named after their variable."""
    values = _read_variables(path)
    arrays = {name: array for name, array in values.items() if array is not None and array.size}
    descriptions = {name: _describe_variable(name, value) for name, value in values.items()}
    if all(array.dtype == object for array in arrays.values()):
        contents = f", only {format_list(descriptions.values())}" if values else ""
        raise InputError(f"{path} has no numeric matrix{contents}; save one with an example in each row")
    remedy = f"it has {format_list(descriptions.values())}; select two of them as in --variables X,y"
    names = list(variables) or _infer_variables(arrays)
    if not 1 <= len(names) <= 2 or not set(names) <= set(arrays) or arrays[names[0]].dtype == object:
        problem = f"cannot use {format_list(names)}" if names else "cannot infer the features and the labels"
        raise InputError(f"{path}: {problem}; {remedy}")

    features, labels, label_column = arrays[names[0]], None, ""
    if len(names) == 2 and (labels := _extract_labels(arrays[names[1]], features)) is None:
        raise InputError(f"{path}: {names[1]} is not one label for each example in {names[0]}; {remedy}")
    if (axis := _find_example_axis(features.shape, labels)) is None:
        raise InputError(
            f"{path}: the examples of {descriptions[names[0]]} could be along its first or its last dimension; "
            "reshape it to a matrix with an example in each row"
        )
    rows = np.moveaxis(features, axis, 0).reshape(features.shape[axis], -1, order="F")  # as MATLAB's reshape does
    limits.check_shape(path, *rows.shape)
    frame = pd.DataFrame(rows, columns=[f"x{index}" for index in range(rows.shape[1])], copy=False)
    if labels is not None:
        label_column = f"{names[1]}.1" if names[1] in frame else names[1]
        frame[label_column] = labels
    table = ParsedTable(frame, has_header=False, label_column=label_column)
    if features.ndim > 2:
        table.notes.append(f"Flattened {descriptions[names[0]]} to {len(rows):,} rows, in column-major order.")
    if unused := [name if name in arrays else descriptions[name] for name in values if name not in names]:
        table.notes.append(
            f"Used {' and '.join(names)}, and ignored {format_list(unused)}; --variables overrides that."
        )
    return table


def _describe_variable(name: str, value: np.ndarray | None) -> str:
    return f"{name} ({'unsupported type' if value is None else 'x'.join(map(str, value.shape))})"


def _find_example_axis(shape: tuple[int, ...], labels: np.ndarray | None) -> int | None:
    """Return 0 or -1, or None if it is ambiguous. Without labels, a stack of square images identifies its axis."""
    axes = [axis for axis in (0, -1) if labels is None or shape[axis] == len(labels)]
    if len(shape) == 2 or len(axes) == 1:
        return axes[0]
    if (shape[0] == shape[1]) != (shape[1] == shape[2]):
        return -1 if shape[0] == shape[1] else 0
    return None


def _infer_variables(arrays: dict[str, np.ndarray]) -> list[str]:
    """Return the names of the features and of any labels, or an empty list if they are ambiguous."""
    conventional = [name for letter in "xy" for name in arrays if name.lower() == letter]
    if [name.lower() for name in conventional] == ["x", "y"]:
        return conventional
    numeric = [name for name, array in arrays.items() if array.dtype != object]
    numeric = [name for name in numeric if arrays[name].size > 1] or numeric
    # Text without a repeated value is a list of names, not of labels.
    texts = [name for name, array in arrays.items() if array.dtype == object and len(set(array.flat)) < array.size]
    for candidates in ([name for name in numeric if _is_matrix(arrays[name])], numeric + texts):
        pairs = [[x, y] for x, y in permutations(candidates, 2) if x in numeric]
        if pairs := [[x, y] for x, y in pairs if _extract_labels(arrays[y], arrays[x]) is not None]:
            return pairs[0] if len(pairs) == 1 else []
    numeric = [name for name in numeric if _is_matrix(arrays[name])] or numeric
    return numeric if len(numeric) == 1 else []


def _extract_labels(matrix: np.ndarray, features: np.ndarray) -> np.ndarray | None:
    """Return one label per example of `features`, or None if `matrix` is neither such a vector nor one-hot."""
    example_counts = (features.shape[0], features.shape[-1])
    if matrix.dtype == object:
        return build_column(matrix.ravel().tolist()).to_numpy() if matrix.size in example_counts else None
    if matrix.ndim > 2:
        return None
    if 1 in matrix.shape and matrix.size in example_counts:
        labels = np.where(np.isfinite(matrix), matrix, np.nan).ravel()
        is_integer = (labels == labels.round()).all() and abs(labels).max() < 2**53
        return labels.astype("int64") if is_integer else labels
    for one_hot in (matrix, matrix.T):
        if len(one_hot) in example_counts and (one_hot.sum(axis=1) == 1).all() and np.isin(one_hot, (0, 1)).all():
            return one_hot.argmax(axis=1) + 1  # MATLAB's indices are 1-based
    return None
