import numpy as np

from denselab.evaluation.claims import evaluate_claim
from denselab.report.wording import format_criterion, format_finding


def test_finding_does_not_round_to_threshold():
    claim = evaluate_claim("book", "", "test accuracy", np.linspace(94, 95.1, 10), "%", above=95)
    assert format_finding(claim) == "Test accuracy is 94.5 % (confidence interval 94.1 to 94.98; n = 10)."


def test_exact_finding_has_no_interval_and_keeps_the_printed_digits():
    claim = evaluate_claim("blog", "", "accuracy", 97.52, "%", above=97.52, printed_precision=0.01)
    assert format_finding(claim) == "Accuracy is 97.52 %."
    assert format_criterion(claim) == (
        "The claim requires a value above 97.515, which rounds to the source's 97.52 or more. "
        "The value depends on no seed."
    )
