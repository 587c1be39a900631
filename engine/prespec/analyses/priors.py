"""How a spec declares a prior tree: a joint prior for variances, made by splitting a total down a tree."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from prespec.syntax.model import Model, Probability, Text, as_validator, invalid

if TYPE_CHECKING:
    from prespec.stats.variance.trees import PriorTree

Positive = Annotated[float, Field(gt=0)]
_ANY_CASE = BeforeValidator(lambda given: given.lower() if isinstance(given, str) else given)
_PARAMETERS = {
    "jeffreys": (),
    "pc": ("sd_above", "probability"),
    "invgam": ("shape", "scale"),
    "hc": ("scale",),
    "hn": ("scale",),
}


def _takes(part: "WeightPrior | VariancePrior", needed: Sequence[str], optional: Sequence[str] = ()) -> None:
    for name in type(part).model_fields.keys() - {"prior", *optional}:
        if (getattr(part, name) is None) == (name in needed):
            verb = "needs" if name in needed else "takes no"
            raise invalid(f"a `{part.prior}` prior {verb} `{name}`", at="prior" if name in needed else name)


class WeightPrior(Model):
    """The prior on how a split divides its variance. It speaks of the child that is written first."""

    prior: Annotated[Literal["dirichlet", "pc0", "pc1", "pcm"], _ANY_CASE] = Field(
        description="`dirichlet` favours no child. The others, for two children, shrink the first child's weight "
        "towards 0, 1 or the median."
    )
    median: Probability | None = Field(None, description="For a PC prior: the median of the first child's weight.")
    concentration: Annotated[float, Field(ge=0.5, lt=1)] | None = Field(
        None,
        description="For `pcm`: the chance that the odds lie within a factor of 3 of the median's. By default 0.5.",
    )

    @model_validator(mode="after")
    def _parameters(self) -> Self:
        _takes(self, ["median"] * (self.prior != "dirichlet"), ["concentration"] * (self.prior == "pcm"))
        return self


class VariancePrior(Model):
    """The prior on the total variance of a tree, or on that of a component on its own."""

    prior: Annotated[
        Literal["jeffreys", "pc", "invgam", "hc", "hn"],
        BeforeValidator(lambda given: "pc" if given == "pc0" else given),
        _ANY_CASE,
    ] = Field(
        description="Jeffreys' (only for one tree of a Gaussian model), an inverse gamma on the variance, or an "
        "exponential (`pc`), half-Cauchy or half-normal on the standard deviation."
    )
    sd_above: Positive | None = Field(None, description="For `pc`: a standard deviation that is seldom exceeded.")
    probability: Probability | None = Field(None, description="For `pc`: the probability of exceeding it.")
    shape: Positive | None = Field(None, description="For `invgam`.")
    scale: Positive | None = Field(None, description="For `invgam`, `hc` and `hn`.")

    @model_validator(mode="after")
    def _parameters(self) -> Self:
        _takes(self, _PARAMETERS[self.prior])
        return self


def _well_formed(text: str) -> str:
    from prespec.stats.variance.trees import parse_tree

    parse_tree(text)
    return " ".join(text.split())


class Prior(Model):
    """A prior tree. A `variance` analysis names it, and its lock holds it in canonical form with every default."""

    tree: Annotated[Text, AfterValidator(as_validator(_well_formed))] | None = Field(
        None,
        description="Splits and lone components, such as `s1 = (a, b); s2 = (s1, eps); (c)`. "
        "By default one split holds every component.",
    )
    weights: dict[Text, WeightPrior] = Field(default_factory=dict, description="By split. By default `dirichlet`.")
    variances: dict[Text, VariancePrior] = Field(
        default_factory=dict,
        description="By root. By default `jeffreys` where it is allowed, else `pc` with probability 0.05 above 3 "
        "(1.6 for counts).",
    )

    def over(self, components: Sequence[str], family: str) -> "PriorTree":
        """Raises `UsageError` if it does not fit these components."""
        from prespec.stats.variance.trees import Variance, Weight, prior_tree

        return prior_tree(
            self.tree,
            components,
            family=family,
            weights={key: Weight(w.prior, w.median, w.concentration) for key, w in self.weights.items()},
            variances={
                key: Variance(v.prior, tuple(getattr(v, name) for name in _PARAMETERS[v.prior]))
                for key, v in self.variances.items()
            },
        )

    @classmethod
    def canonical(cls, tree: "PriorTree") -> Self:
        weights = {split.key: vars(split.weight) for split in tree.splits}
        variances = {
            root.key: {"prior": given.prior, **dict(zip(_PARAMETERS[given.prior], given.parameters, strict=True))}
            for root in tree.roots
            if (given := root.variance)
        }
        return cls.model_validate({"tree": tree.text, "weights": weights, "variances": variances})
