"""The image files that `denselab predict` is given."""

import io
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from denselab.images.digits import read_image_row
from denselab.model.model import Model
from denselab.parsing.table import ParsedTable
from denselab.utils.errors import InputError
from denselab.utils.output import write_files_atomically


def read_images(
    paths: Sequence[Path], model: Model, preview_directory: Path | None
) -> tuple[dict[Path, ParsedTable], list[str]]:
    """Return a table of one row for each image that can be read, and an error message for each other."""
    if (layout := model.features.pixel_layout) is None:
        raise InputError("this model was not trained on 28 x 28 or 20 x 20 pixels, so it cannot read images")
    images, errors = {}, []
    for path in paths:
        try:
            images[path] = read_image_row(path, layout)
        except InputError as error:
            errors.append(f"denselab: {error}")
    if preview_directory and images:
        _save_previews(images, preview_directory)
    columns = model.features.numeric.numbers
    return {
        path: ParsedTable(pd.DataFrame(layout.to_rows(image[None]), columns=columns)) for path, image in images.items()
    }, errors


def _save_previews(images: dict[Path, np.ndarray], directory: Path) -> None:
    files: dict[str, bytes] = {}
    for path, image in images.items():
        Image.fromarray((255 * image.clip(0, 1)).round().astype(np.uint8)).save(content := io.BytesIO(), "png")
        stem = os.fsencode(path.stem).decode(errors="replace")  # the manifest lists names as UTF-8
        name = f"{stem}.seen.png"
        files[f"{stem}.{len(files) + 1}.seen.png" if name in files else name] = content.getvalue()
    write_files_atomically(directory, files, "predict")
