"""Prior trees in canonical form: which variances are split, and the prior on each split and root.

The method is that of Fuglstad, Hem, Knight, Rue and Riebler (2020, Bayesian Analysis 15(4)), and the notation
that of Hem, Fuglstad and Riebler (2024, Journal of Statistical Software 110(3)). A node is identified by its
*key*, the name its author gave it. Its canonical *name* is only for printing, and need not be unique.

Everything that can be refused without the layout of the data is refused here. Nothing numerical is imported.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from types import MappingProxyType
from typing import Literal

from prespec.errors import UsageError, counted, listed, suggestion
from prespec.stats.variance.tree_text import MAX_NODES, NAME, Item, parse_tree

__all__ = ["RESIDUAL", "PriorTree", "Root", "Split", "Variance", "Weight", "parse_tree", "prior_tree"]

RESIDUAL = "eps"
FAMILIES = ("gaussian", "binomial", "poisson")
SMALLEST_MEDIAN = 1e-9
"""A median nearer than this to 0 or 1 would lose its digits on being reflected."""

_PARAMETERS = {
    "jeffreys": (),
    "pc": ("the standard deviation U", "the probability of exceeding it"),
    "invgam": ("the shape", "the scale"),
    "hc": ("the scale",),
    "hn": ("the scale",),
}


@dataclass(frozen=True)
class Weight:
    """The prior on a split. A PC prior is about the share of the first child.

    `pc0` shrinks that share to 0, `pc1` to 1 and `pcm` to its `median`. The `concentration` of a `pcm` is the
    probability that the odds lie within a factor of 3 of the median's, 1/2 by default.
    """

    prior: Literal["dirichlet", "pc0", "pc1", "pcm"]
    median: float | None = None
    concentration: float | None = None

    def reflected(self) -> "Weight":
        """The same belief, stated for the other of two children."""
        if self.median is None:
            return self
        prior = "pc1" if self.prior == "pc0" else "pc0" if self.prior == "pc1" else self.prior
        # In decimal, so that 0.7 reflects to 0.3 and both ways of writing a prior compare equal.
        return Weight(prior, float(1 - Decimal(repr(float(self.median)))), self.concentration)


@dataclass(frozen=True)
class Variance:
    """The prior on a root's variance V.

    The `parameters` are (U, alpha) for `pc`, with P(sqrt(V) > U) = alpha; (shape, scale) for `invgam`, on V;
    (scale,) for `hc` and `hn`, the half-Cauchy and half-normal on sqrt(V); and none for `jeffreys`.
    """

    prior: Literal["jeffreys", "pc", "invgam", "hc", "hn"]
    parameters: tuple[float, ...] = ()


@dataclass(frozen=True)
class Split:
    """A variance shared among `children`: keys in canonical order, with `weight` stated for the first."""

    key: str
    name: str
    children: tuple[str, ...]
    weight: Weight


@dataclass(frozen=True)
class Root:
    """A split that is nobody's child, or a lone component. Roots are independent a priori."""

    key: str
    name: str
    variance: Variance


@dataclass(frozen=True)
class PriorTree:
    """A checked forest with every default filled in. Make one with `prior_tree`."""

    components: tuple[str, ...]
    """In the order of the variances: the model's, with `eps` last."""
    splits: tuple[Split, ...]
    """In the order written."""
    roots: tuple[Root, ...]
    """Splits in the order written, then singletons in the order of the components."""
    defaulted: bool = field(default=False, compare=False)
    """Whether no tree was given."""

    def split(self, key: str) -> Split:
        for split in self.splits:
            if split.key == key:
                return split
        raise UsageError(f"the tree has no split `{key}`", suggestion(key, (split.key for split in self.splits)))

    def name_of(self, key: str) -> str:
        """The canonical name of a component or split."""
        return key if key in self.components else self.split(key).name

    def members(self, key: str) -> tuple[str, ...]:
        """The components at or beneath a node, in the order of the variances."""
        beneath = {key}.union(*(split.children for split in self.descending(key)))
        return tuple(name for name in self.components if name in beneath)

    def descending(self, key: str | None = None) -> tuple[Split, ...]:
        """The splits at or beneath a node (by default all of them), each before its children."""
        keys = [root.key for root in self.roots] if key is None else [key]
        found = [self.split(top) for top in keys if top not in self.components]
        for split in found:
            found.extend(self.split(child) for child in split.children if child not in self.components)
        return tuple(found)

    @property
    def text(self) -> str:
        """The canonical tree under its author's keys. With the weights as stored here, it reads back equal."""
        splits = [f"{split.key} = ({', '.join(split.children)})" for split in self.splits]
        return "; ".join(splits + [f"({root.key})" for root in self.roots if root.key in self.components])

    def summary(self, coefficients: Mapping[str, tuple[float, float]] | None = None) -> str:
        """The prior in makemyprior's notation, followed by any coefficients' (mean, standard deviation)."""
        from prespec.stats.variance.summary import summary

        return summary(self, coefficients)


def prior_tree(
    tree: str | None,
    components: Sequence[str],
    *,
    family: str = "gaussian",
    weights: Mapping[str, Weight] = MappingProxyType({}),
    variances: Mapping[str, Variance] = MappingProxyType({}),
) -> PriorTree:
    """Check a tree against a model's `components` (in model order, without `eps`) and put it in canonical form.

    `weights` is keyed by split and speaks of the child *written* first; `variances` is keyed by root. Without a
    tree, one split holds every component. A split's default is the Dirichlet. A root's is Jeffreys' where one
    tree holds all of a Gaussian model, else PC(3, 0.05) for Gaussian data and PC(1.6, 0.05) for counts.

    Raises `ParseError` for malformed text, and `UsageError` for anything else.
    """
    leaves = _leaves(components, family)
    if tree is None and (weights or variances):
        raise UsageError("priors on weights or variances need a tree to refer to", "write the tree out")
    items = _default_items(leaves) if tree is None else parse_tree(tree)
    written = {item.name: item.children for item in items if item.name is not None}
    _check_nodes(items, leaves)
    rank = {key: position for position, key in enumerate([*leaves, *written])}
    ordered = {key: tuple(sorted(children, key=rank.__getitem__)) for key, children in written.items()}
    names = _canonical_names(ordered, leaves)
    below = {child for children in written.values() for child in children}
    tops = [key for key in [*written, *leaves] if key not in below]
    _check_keys(weights, variances, list(written), tops, leaves)

    splits = []
    for key, children in ordered.items():
        weight = _checked_weight(key, weights.get(key, Weight("dirichlet")), len(children))
        splits.append(Split(key, names[key], children, weight if children == written[key] else weight.reflected()))
    scale_free = family == "gaussian" and len(tops) == 1
    default = Variance("jeffreys") if scale_free else Variance("pc", (3.0 if family == "gaussian" else 1.6, 0.05))
    roots = [Root(key, names[key], _checked_variance(key, variances.get(key, default), scale_free)) for key in tops]
    return PriorTree(leaves, tuple(splits), tuple(roots), defaulted=tree is None)


def _leaves(components: Sequence[str], family: str) -> tuple[str, ...]:
    if family not in FAMILIES:
        raise UsageError(f"there is no family `{family}`", suggestion(family, FAMILIES))
    if RESIDUAL in components:
        raise UsageError(f"the name `{RESIDUAL}` is reserved for the residual", "give the component another name")
    if odd := [name for name in components if not NAME.fullmatch(name)]:
        raise UsageError(f"a tree cannot name {listed(odd)}", "use letters, digits and `_` in a component's name")
    if repeated := _repeated(components):
        raise UsageError(f"more than one component is called {listed(repeated)}")
    leaves = (*components, RESIDUAL) if family == "gaussian" else tuple(components)
    if not 0 < len(leaves) < MAX_NODES:
        raise UsageError(f"a model needs at least one component, and fewer than {MAX_NODES}")
    return leaves


def _default_items(leaves: tuple[str, ...]) -> tuple[Item, ...]:
    key = "total"
    while key in leaves:
        key += "_"
    return (Item(key if len(leaves) > 1 else None, leaves),)


def _repeated(names: Sequence[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def _check_nodes(items: Sequence[Item], leaves: tuple[str, ...]) -> None:
    keys = [item.name for item in items if item.name is not None]
    if repeated := _repeated(keys):
        raise UsageError(f"more than one split is called {listed(repeated)}")
    if taken := [key for key in keys if key in leaves or key == RESIDUAL]:
        raise UsageError(f"a split cannot take a component's name: {listed(taken)}")
    used = [child for item in items for child in item.children]
    for child in used:
        if child == RESIDUAL and child not in leaves:
            raise UsageError(f"only a Gaussian model has the residual `{RESIDUAL}`", "take it out of the tree")
        if child not in leaves and child not in keys:
            raise UsageError(f"`{child}` is neither a component nor a split", suggestion(child, [*leaves, *keys]))
    if alone := [item.children[0] for item in items if item.name is None and item.children[0] in keys]:
        raise UsageError(f"only a component can be a singleton, not {listed(alone)}", "a top split is a root already")
    if repeated := _repeated(used):
        raise UsageError(f"the tree uses {listed(repeated)} more than once")
    if missing := [leaf for leaf in leaves if leaf not in used]:
        raise UsageError(
            f"the tree leaves out {listed(missing)}", f"put each in a split, or by itself as `({missing[0]})`"
        )


def _canonical_names(children: Mapping[str, tuple[str, ...]], leaves: Sequence[str]) -> dict[str, str]:
    names = {leaf: leaf for leaf in leaves}
    while waiting := [key for key in children if key not in names]:
        ready = [key for key in waiting if all(child in names for child in children[key])]
        if not ready:
            raise UsageError(f"the tree has a cycle, through {listed(waiting)}", "no split may lie beneath itself")
        names.update({key: "_".join(names[child] for child in children[key]) for key in ready})
    return names


def _check_keys(
    weights: Mapping[str, Weight],
    variances: Mapping[str, Variance],
    splits: Sequence[str],
    roots: Sequence[str],
    leaves: Sequence[str],
) -> None:
    for key in weights:
        if key not in splits:
            raise UsageError(f"there is a weight prior for `{key}`, which is not a split", suggestion(key, splits))
    for key in variances:
        if key not in roots:
            advice = f"the roots are {listed(roots)}" if key in splits or key in leaves else suggestion(key, roots)
            raise UsageError(f"there is a variance prior for `{key}`, which is not a root", advice)


def _checked_weight(key: str, weight: Weight, children: int) -> Weight:
    prior, median, concentration = weight.prior, weight.median, weight.concentration
    if prior not in (known := ("dirichlet", "pc0", "pc1", "pcm")):
        raise UsageError(f"there is no weight prior `{prior}`", suggestion(prior, known))
    if prior == "dirichlet":
        if median is not None or concentration is not None:
            raise UsageError(f"the Dirichlet prior on `{key}` takes no median or concentration")
        return weight
    if children != 2:
        raise UsageError(
            f"a PC prior needs a split in two, and `{key}` has {children} children",
            "use `dirichlet`, or split it in stages",
        )
    if median is None:
        raise UsageError(f"the `{prior}` prior on `{key}` needs a median")
    if not SMALLEST_MEDIAN <= median <= 1 - SMALLEST_MEDIAN:
        raise UsageError(
            f"the median of `{key}` must lie between 0 and 1, at least {SMALLEST_MEDIAN:g} from each, not {median}"
        )
    if prior != "pcm":
        if concentration is not None:
            raise UsageError(f"the `{prior}` prior on `{key}` takes no concentration", "only `pcm` has one")
        return Weight(prior, float(median))
    concentration = 0.5 if concentration is None else concentration
    if not 0.5 <= concentration < 1:
        raise UsageError(f"the concentration of `{key}` must be at least 0.5 and below 1, not {concentration}")
    return Weight(prior, float(median), float(concentration))


def _checked_variance(key: str, variance: Variance, scale_free: bool) -> Variance:
    prior, parameters = variance.prior, variance.parameters
    if prior not in _PARAMETERS:
        raise UsageError(f"there is no variance prior `{prior}`", suggestion(prior, _PARAMETERS))
    wanted = _PARAMETERS[prior]
    if len(parameters) != len(wanted):
        raise UsageError(
            f"the `{prior}` prior on `{key}` takes {counted(len(wanted), 'parameter')}, not {len(parameters)}",
            f"give {' and '.join(wanted)}" if wanted else None,
        )
    for meaning, value in zip(wanted, parameters, strict=True):
        if not 0 < value < math.inf:
            raise UsageError(f"in the `{prior}` prior on `{key}`, {meaning} must be positive and finite, not {value}")
    if prior == "pc" and not parameters[1] < 1:
        raise UsageError(f"in the `pc` prior on `{key}`, the probability must lie between 0 and 1, not {parameters[1]}")
    if prior == "jeffreys" and not scale_free:
        raise UsageError(
            f"Jeffreys' prior on `{key}` is improper, and needs a Gaussian model with every component in one tree",
            "use a proper prior, such as `pc`",
        )
    return Variance(prior, tuple(map(float, parameters)))
