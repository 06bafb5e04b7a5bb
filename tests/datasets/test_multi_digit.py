import numpy as np
import pandas as pd

from denselab.datasets import mnist
from denselab.datasets.multi_digit import SIDE, build_digit_strings
from denselab.images.layout import rows_to_images


def test_digit_string_matches_label():
    digits = pd.DataFrame(np.arange(10).repeat(785).reshape(10, -1), columns=mnist.COLUMNS)  # each pixel is the label
    strings = build_digit_strings(digits, 5, 20, np.random.default_rng(0))
    corner_pixels = rows_to_images(strings.drop(columns="label").to_numpy(), SIDE)[:, 0, ::SIDE]
    assert [int("".join(map(str, row))) for row in corner_pixels] == strings.label.tolist()
    assert len(strings.label.cat.categories) == 100_000
