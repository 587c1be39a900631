"""The accuracy of a test that is positive or negative, from its four counts."""

import math
from dataclasses import dataclass, replace

from prespec.stats.arguments import check_count
from prespec.stats.endpoints.estimates import Alternative, Estimate, Inference
from prespec.stats.endpoints.risks import RiskInterval, proportion


@dataclass(frozen=True)
class Accuracy:
    sensitivity: Estimate
    specificity: Estimate
    ppv: Estimate
    npv: Estimate
    accuracy: Estimate
    lr_positive: Estimate
    lr_negative: Estimate


def diagnostic_accuracy(
    *,
    true_positives: int,
    false_negatives: int,
    false_positives: int,
    true_negatives: int,
    interval: RiskInterval = "clopper_pearson",
    level: float = 0.95,
    alternative: Alternative = "two_sided",
) -> Accuracy:
    """Shares have the limits of Clopper and Pearson (1934) or Wilson (1927, with no continuity correction).

    Likelihood ratios have normal limits on the log scale (Simel, Samsa and Matchar, 1991). Nothing is added to an
    empty cell: a ratio of 0 has no interval, and one over 0 is undefined. With no cases or no references, predictive
    values and accuracy say nothing of the test, and are undefined.
    """
    counts = true_positives, false_negatives, false_positives, true_negatives
    for name, count in zip(
        ("true_positives", "false_negatives", "false_positives", "true_negatives"), counts, strict=True
    ):
        check_count(name, count, 0)
    inference, (tp, fn, fp, tn) = Inference(level, alternative), map(int, counts)
    cases, references = tp + fn, fp + tn

    def share(count: int, total: int) -> Estimate:
        return proportion(count, total, interval=interval, level=level, alternative=alternative)

    if not (cases and references):
        return Accuracy(share(tp, cases), share(tn, references), *[Estimate()] * 5)
    return Accuracy(
        share(tp, cases),
        share(tn, references),
        share(tp, tp + fp),
        share(tn, tn + fn),
        share(tp + tn, cases + references),
        _ratio(tp, cases, fp, references, inference),
        _ratio(fn, cases, tn, references, inference),
    )


def _ratio(above: int, cases: int, below: int, references: int, inference: Inference) -> Estimate:
    if not (above and below):
        return Estimate(0.0 if below else math.nan)
    ratio = above * references / (below * cases)
    se = math.sqrt((cases - above) / (above * cases) + (references - below) / (below * references))
    return replace(inference.wald(math.log(ratio), se).exp(), value=ratio)
