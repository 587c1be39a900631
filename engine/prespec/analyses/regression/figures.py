"""The table of term tests and the forest plots of a regression, all from the record."""

from collections.abc import Iterator

from prespec.analyses.drawing import Evidence, Listing, Picture
from prespec.analyses.forest import forest
from prespec.analyses.regression.options import Regression
from prespec.records.results import figure


def tables(options: Regression, evidence: Evidence) -> Iterator[Listing]:
    columns = [("df", "df", "value"), ("F", "f", "value"), ("p", "f", "p")]
    if options.has_df:
        columns.insert(1, ("Error df", "f", "df"))
    if options.has_likelihood_ratios:
        columns += [("Likelihood ratio", "likelihood_ratio", "value"), ("Its p", "likelihood_ratio", "p")]
    if terms := [term.label for term in options.formula.terms]:
        yield Listing(
            f"Tests of the terms for {options.formula.response.name}",
            ("Term", *(heading for heading, _, _ in columns)),
            tuple(
                (term, *(figure(evidence.number(f"{name}[{term}]", field)) for _, name, field in columns))
                for term in terms
            ),
            "Each term is tested given all the others (type 3). F is Wald's chi-square over the term's df.",
            frozenset(f"{name}[{term}]" for term in terms for _, name, _ in columns),
        )


def figures(options: Regression, evidence: Evidence) -> Iterator[Picture]:
    targets, outcome, ratio = list(options.targets()), options.formula.response.name, options.ratio
    axis = ratio.replace("_", " ").capitalize() if ratio else f"Difference in {outcome}"
    for sort, title in (("contrast", "Contrasts"), ("coef", "Effects, against the reference level or per unit")):
        effects = (target for target in targets if target.sort == sort and target.is_effect)
        if rows := {f"{ratio or sort}[{target.key}]": target.key for target in effects}:
            yield from forest(evidence, rows, title, axis, ratio=bool(ratio))
    natural = options.natural or "mean"
    if rows := {f"{natural}[{target.key}]": target.key for target in targets if target.sort == "mean"}:
        yield from forest(evidence, rows, "Marginal means", f"{natural.capitalize()} of {outcome}", null=False)
