"""What a reader should be told about a result. A comparison with NaN is false, so the undefined says nothing."""

from collections.abc import Mapping

from prespec.errors import counted
from prespec.stats.concordance.intervals import Interval
from prespec.stats.concordance.permutation import Permutation

SENTENCES = {
    "no_cluster": "No cluster was declared, so the rows are taken to be independent.",
    "clustered": "Scores within a cluster are so alike that the rows count for less than half their number.",
    "naive_too_narrow": "Resampling rows instead of clusters would make r look much more precise than it is.",
    "r_exceeds_ccc": "The correlation is well above the concordance: score and target differ in level or in spread.",
    "slope_off": "The slope of the target on the score is more than 0.2 away from 1.",
    "r2_negative": "The score is further from the target than the target's own mean is.",
    "dominant:squared_bias": "The largest part of the squared error is an offset between score and target.",
    "dominant:variance_mismatch": "The largest part of the squared error is a difference in spread.",
    "dominant:lack_of_correlation": "The largest part of the squared error is scatter.",
    "same_source": "If one process produced both score and target, their agreement does not validate the score.",
}


def note_codes(
    estimates: Mapping[str, float],
    parts: Mapping[str, float],
    *,
    has_cluster: bool,
    design_effect: float,
    by_cluster: Interval,
    by_row: Interval,
) -> tuple[str, ...]:
    naive_width = by_row.high - by_row.low
    applies = {
        "no_cluster": not has_cluster,
        "clustered": design_effect > 2,
        "naive_too_narrow": naive_width > 0 and by_cluster.high - by_cluster.low > 1.5 * naive_width,
        "r_exceeds_ccc": estimates["pearson_r"] - estimates["lins_ccc"] > 0.1,
        "slope_off": abs(estimates["slope"] - 1) > 0.2,
        "r2_negative": estimates["r2"] < 0,
        f"dominant:{max(parts, key=parts.__getitem__)}": estimates["rmse"] > 0,
        "same_source": True,
    }
    return tuple(code for code, holds in applies.items() if holds)


def sentences(codes: tuple[str, ...], test: Permutation, *, equal_sizes: bool) -> tuple[str, ...]:
    """One sentence for each code, then any warnings about the permutation test."""
    notes = [SENTENCES[code] for code in codes]
    if test.arrangements < 20:
        allowed = counted(int(test.arrangements), "arrangement")
        notes.append(f"The clusters allow only {allowed}, so the permutation p cannot be as low as 0.05.")
    if test.scheme == "cluster_mean" and test.p > 0 and not equal_sizes:
        notes.append("The clusters differ in size, so the p from permuting their means is approximate.")
    return tuple(notes)
