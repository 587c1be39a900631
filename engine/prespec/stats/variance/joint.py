"""The joint prior of the log-variances, from a tree and the layout of the rows. It never sees a response.

Root variances and the weights of different splits are independent (Fuglstad, Hem, Knight, Rue and Riebler, 2020).
So the prior has coordinates in which it is standard normal, and inference should work in those: on the scale of
the log-variances, a PC split's tail is too heavy for a sampler to cover.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit

from prespec.errors import UsageError, listed, suggestion
from prespec.stats.arguments import Floats, as_floats, check_count, check_length
from prespec.stats.variance import roots
from prespec.stats.variance.components import Component
from prespec.stats.variance.distances import spectrum
from prespec.stats.variance.splits import DirichletSplit, SplitPrior, pc_split
from prespec.stats.variance.trees import RESIDUAL, PriorTree, Split


def needs_layout(split: Split) -> bool:
    """Whether a split's prior depends on which rows have which levels. Every PC prior does."""
    return split.weight.prior != "dirichlet"


def node_log_variances(tree: PriorTree, theta: ArrayLike) -> dict[str, Floats]:
    """The log-variance of every component and split, by key. The last axis of `theta` is `tree.components`."""
    given = np.atleast_1d(np.asarray(theta, dtype=np.float64))
    check_length("theta", given.shape[-1], len(tree.components), "variance")
    nodes = {name: given[..., position] for position, name in enumerate(tree.components)}
    for split in reversed(tree.descending()):
        nodes[split.key] = np.logaddexp.reduce([nodes[child] for child in split.children], axis=0)
    return nodes


class JointPrior:
    """A tree's prior on a layout: its `components`, without `eps`, over so many `rows`.

    Raises `UsageError`, with the limit, where the layout puts a median or a concentration out of reach or makes two
    children indistinguishable. With `components=None`, only what involves a PC split is unavailable.

    There are `dimension` coordinates: one per root, then K - 1 per split of K children, each in the tree's order.
    `flat` is the position of the one that is log V under Jeffreys' prior, if any. The rest are standard normal.
    """

    def __init__(self, tree: PriorTree, components: Sequence[Component] | None = None, rows: int | None = None) -> None:
        self.tree = tree
        self.dimension = len(tree.components)
        self.flat = next((at for at, root in enumerate(tree.roots) if root.variance.prior == "jeffreys"), None)
        self._splits: dict[str, SplitPrior] = {
            split.key: DirichletSplit(len(split.children)) for split in tree.splits if not needs_layout(split)
        }
        if components is not None:
            rows = _checked_rows(tree, components, rows)
            named = {part.name: part for part in components}
            for split in filter(needs_layout, tree.splits):
                self._splits[split.key] = pc_split(split, spectrum(tree, split, named, rows))

    def needs_layout(self, split: Split | str) -> bool:
        """Whether a split, or the split with this key, is unavailable when there are no components."""
        return needs_layout(self.tree.split(split) if isinstance(split, str) else split)

    def split(self, key: str) -> SplitPrior:
        """One split's prior, which holds its rate and distances, or its concentration."""
        if self.tree.split(key).key not in self._splits:
            raise UsageError(f"the PC prior on `{key}` depends on the layout", "give the components' levels by row")
        return self._splits[key]

    def log_variances(self, z: ArrayLike) -> Floats:
        """Map (n, dimension) coordinates to (n, K) log-variances, in the order of `tree.components`."""
        points = as_floats("z", z, 2)
        check_length("z", points.shape[1], self.dimension, "coordinate")
        scores = iter(np.ascontiguousarray(points.T))
        nodes = {root.key: roots.log_variance(root.variance, next(scores)) for root in self.tree.roots}
        own = {split.key: [next(scores) for _ in split.children[1:]] for split in self.tree.splits}
        for split in self.tree.descending():
            for child, share in zip(split.children, self.split(split.key).log_weights(own[split.key]), strict=True):
                nodes[child] = nodes[split.key] + share
        return np.column_stack([nodes[name] for name in self.tree.components])

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        """Independent draws of the log-variances, (n, K).

        Jeffreys' prior gives only the weights a distribution. Under it log V is drawn standard normal, for display.
        """
        check_count("n", n)
        return self.log_variances(rng.standard_normal((n, self.dimension)))

    def log_density(self, theta: ArrayLike) -> Floats:
        """The log density of the log-variances along the last axis. Normalised, but for Jeffreys' prior."""
        nodes = node_log_variances(self.tree, theta)
        total = np.sum([self.root_log_density(root.key, nodes[root.key]) for root in self.tree.roots], axis=0)
        for split in self.tree.splits:
            shares = [np.ravel(nodes[child] - nodes[split.key]) for child in split.children]
            total = total + self.split(split.key).log_density(shares).reshape(total.shape)
        return np.asarray(total)

    def root_log_density(self, key: str, t: ArrayLike) -> Floats:
        """The log density of t = log V for a root. Under Jeffreys' prior it is 0."""
        priors = {root.key: root.variance for root in self.tree.roots}
        if key not in priors:
            raise UsageError(f"the tree has no root `{key}`", suggestion(key, priors))
        return roots.log_density(priors[key], np.asarray(t, dtype=np.float64))

    def weight_density(self, key: str, w: ArrayLike) -> Floats:
        """The marginal density of the weight of a split's first child, for 0 < w < 1."""
        weights = np.asarray(w, dtype=np.float64)
        if not np.all((weights > 0) & (weights < 1)):
            raise UsageError("`w` must lie strictly between 0 and 1, since at either end the density may be infinite")
        density = self.split(key).marginal(logit(weights.ravel())).density.reshape(weights.shape)
        return np.asarray(np.exp(density) / (weights * (1 - weights)))

    def weight_cdf(self, key: str, w: ArrayLike) -> Floats:
        """The probability that the weight of a split's first child is at most w."""
        weights = np.asarray(w, dtype=np.float64)
        if not np.all((weights >= 0) & (weights <= 1)):
            raise UsageError("`w` must lie between 0 and 1")
        inside, cdf = (weights > 0) & (weights < 1), weights.copy()
        cdf[inside] = np.exp(np.minimum(self.split(key).marginal(logit(weights[inside])).below, 0))
        return cdf


def _checked_rows(tree: PriorTree, components: Sequence[Component], rows: int | None) -> int:
    wanted, given = [name for name in tree.components if name != RESIDUAL], [part.name for part in components]
    if sorted(wanted) != sorted(given):
        raise UsageError(f"the tree needs the components {listed(wanted)}, and was given {listed(given) or 'none'}")
    if rows is None:
        rows = components[0].index.size if components else 1
    check_count("rows", rows)
    for part in components:
        check_length(part.name, part.index.size, rows, "row")
    return rows
