"""Tables of metrics and claims, for the terminal and the pages."""

import math
from collections.abc import Mapping, Sequence

from denselab.evaluation.claims import Claim
from denselab.model.metrics import get_metric
from denselab.report.results import Table
from denselab.report.wording import SOURCE_NAMES, format_cell, format_finding
from denselab.utils.terminal import print_table

PREDICTOR_NAMES = {
    "model": "Model",
    "linear": "Linear baseline",
    "last_value": "Last-value baseline",
    "same_season": "Same-season baseline",
}


def print_result_table(table: Table) -> None:
    print_table(table.title, table.columns, [list(map(format_cell, row)) for row in table.rows])


def build_metrics_table(
    scores: Mapping[str, Mapping[str, float]], row_description: str, name: str = "metrics"
) -> Table:
    """`scores` maps "model", "constant" and any other predictors to their metrics."""
    constant = "training mean" if "rmse" in scores["model"] else "class priors"
    headings = PREDICTOR_NAMES | {"constant": f"Constant baseline: {constant}"}
    return Table(
        name=name,
        title=f"Metrics on {row_description}",
        columns=["Metric", *(headings[predictor] for predictor in scores)],
        rows=[
            [
                get_metric(key).name,
                *(
                    "-" if math.isnan(each[key]) else get_metric(key).format_value(each[key])
                    for each in scores.values()
                ),
            ]
            for key in scores["model"]
        ],
    )


def build_claims_table(claims: Sequence[Claim]) -> Table:
    return Table(
        name="claims",
        title="Claims",
        columns=["Verdict", "Source", "Claim and result"],
        rows=[
            [claim.verdict, SOURCE_NAMES[claim.source], f"{claim.text}\n{format_finding(claim)}"] for claim in claims
        ],
    )
