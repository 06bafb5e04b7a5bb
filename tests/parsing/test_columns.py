import pandas as pd
import pytest

from denselab.parsing.columns import infer_column_type
from denselab.parsing.table import Dialect


@pytest.mark.parametrize(
    ("template", "kind"), [("{:04}", "number"), ("{} sq ft", "number"), ("{} m2", "number"), ("Apr {}", "date")]
)
def test_infers_type_of_formatted_measurement(template, kind):
    values = [*range(1700, 1800), *([406] if template == "{:04}" else [])]
    assert infer_column_type(pd.Series(list(map(template.format, values))), Dialect()).kind == kind
