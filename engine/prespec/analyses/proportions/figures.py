"""The figures of a comparison of two proportions, from the record alone."""

from collections.abc import Iterator

from prespec.analyses.drawing import Evidence, Picture
from prespec.analyses.forest import forest
from prespec.analyses.proportions.options import Proportions


def figures(options: Proportions, evidence: Evidence) -> Iterator[Picture]:
    case, reference = options.both
    difference = {"difference": "Stratified difference" if options.strata else "Difference"}
    yield from forest(evidence, difference, "The difference in risk", f"{case} minus {reference}")
    ratios = {"risk_ratio": "Risk ratio", "odds_ratio": "Odds ratio"}
    if not options.strata:
        ratios["odds_ratio_conditional"] = "Conditional odds ratio"
    yield from forest(evidence, ratios, "The ratios", f"{case} over {reference}", ratio=True)
    risks = {f"risk[{arm}]": arm for arm in options.both}
    yield from forest(evidence, risks, "The risk in each arm", f"Risk of {options.outcome}", null=False)
