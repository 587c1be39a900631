"""Print a prior tree in the notation of Hem, Fuglstad and Riebler (2024), so that the two can be compared."""

from collections.abc import Mapping

from prespec.stats.variance.trees import PriorTree, Root, Split

_LABELS = {"jeffreys": "Jeffreys'", "pc": "PC0", "invgam": "InvGam", "hc": "Half-Cauchy", "hn": "Half-normal"}


def summary(tree: PriorTree, coefficients: Mapping[str, tuple[float, float]] | None = None) -> str:
    """The structure, then the priors on weights, totals, lone variances and any coefficients."""
    singletons = [root for root in tree.roots if root.key in tree.components]
    items = [f"{split.name} = ({','.join(map(tree.name_of, split.children))})" for split in tree.splits]
    lines = ["Tree structure: " + "; ".join(items + [f"({root.name})" for root in singletons]), ""]
    blocks = {
        "Weight priors:": [weight_line(tree, split) for split in tree.splits],
        "Total variance priors:": [variance_line(tree, root) for root in tree.roots if root not in singletons],
        "Independent variance priors:": [variance_line(tree, root) for root in singletons],
    }
    for heading, entries in blocks.items():
        if entries:
            lines += [heading, *(f"\t{entry}" for entry in entries)]
    if coefficients:
        normals = (f"{name} ~ N({mean:.15g}, {sd:.15g}^2)" for name, (mean, sd) in coefficients.items())
        lines += ["", "Covariate priors: " + ", ".join(normals)]
    return "\n".join(lines)


def weight_line(tree: PriorTree, split: Split) -> str:
    """Such as `w[a/a_b] ~ PC0(0.25)`. A Dirichlet shows its number of children, not its concentration."""
    shares = ", ".join(f"w[{tree.name_of(child)}/{split.name}]" for child in split.children[:-1])
    weight, size = split.weight, len(split.children)
    if weight.prior == "dirichlet":
        return f"{shares if size == 2 else f'({shares})'} ~ Dirichlet({size})"
    return f"{shares} ~ {weight.prior.upper()}{_bracketed(weight.median, weight.concentration)}"


def variance_line(tree: PriorTree, root: Root) -> str:
    """Such as `sigma[a] ~ PC0(3, 0.05)`."""
    variance, deviation = ("sigma^2", "sigma") if root.key in tree.components else ("V", "sqrt(V)")
    quantity = variance if root.variance.prior in ("jeffreys", "invgam") else deviation
    return f"{quantity}[{root.name}] ~ {_LABELS[root.variance.prior]}{_bracketed(*root.variance.parameters)}"


def _bracketed(*numbers: float | None) -> str:
    return f"({', '.join(f'{number:.15g}' for number in numbers if number is not None)})" if numbers else ""
