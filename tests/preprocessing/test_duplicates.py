import numpy as np
import pandas as pd

from denselab.preprocessing.duplicates import group_duplicate_rows


def test_rows_that_repeat_by_chance_are_not_duplicates():
    frame = pd.DataFrame(np.random.default_rng(0).integers(4, size=(2000, 4)))
    assert len(set(group_duplicate_rows(frame.assign(y=frame[0] > 1)))) == 2000
