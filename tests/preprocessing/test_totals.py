import pandas as pd
import pytest

from denselab.parsing.table import ParsedTable
from denselab.preprocessing.validation import check_no_totals
from denselab.utils.errors import InputError


@pytest.mark.parametrize("flags", [[0, 0, 0, 0], [1, 0, 0, 1], [2, -2, 0, 0]])
def test_category_called_total_is_a_total_only_beside_a_real_sum(flags):
    frame = pd.DataFrame({"brand": ["Shell", "BP", "Esso", "Total"], "flag": flags, "price": [1.5, 1.6, 1.7, 1.4]})
    check_no_totals(ParsedTable(frame))
    frame.loc[3, "price"] = 4.8
    with pytest.raises(InputError, match="row 4 of 4 holds the totals"):
        check_no_totals(ParsedTable(frame))
