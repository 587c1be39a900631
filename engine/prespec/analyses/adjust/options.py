"""The options and statistics of a multiplicity adjustment."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field

from prespec.analyses.base import SHARE, Analysis, Offer
from prespec.analyses.derived import Derived
from prespec.errors import ParseError, joined, suggestion
from prespec.gates.base import Gate, Panels
from prespec.syntax.model import Labels, Slug, parsed_from
from prespec.syntax.nodes import Comparison, Reference
from prespec.syntax.proving import Range
from prespec.syntax.rules import parse_rule
from prespec.tables.scope import Scope

_ANY_DEPENDENCE = (
    "This holds the chance of any false claim to the level tested, however the tests depend on each other."
)
_POSITIVE = "if the tests are independent or positively dependent."
METHODS = {
    "bonferroni": ("Bonferroni's method", _ANY_DEPENDENCE),
    "holm": ("Holm's step-down method", _ANY_DEPENDENCE),
    "hochberg": (
        "Hochberg's step-up method",
        f"This holds the chance of any false claim to the level tested, {_POSITIVE}",
    ),
    "bh": (
        "the method of Benjamini and Hochberg",
        f"This holds the expected share of false claims, not the chance of any, to the level tested, {_POSITIVE}",
    ),
    "fixed_sequence": ("testing in a fixed sequence", _ANY_DEPENDENCE),
}


def _reference(text: str) -> Reference:
    with suppress(ParseError):
        match parse_rule(f"{text} > 0").root:
            case Comparison((Reference() as reference, _), _) if reference.analysis:
                return reference
    raise ParseError("this must name one p-value of another analysis", "write it as a rule does: `itt.difference.p`")


class Adjust(Derived):
    """The p-values of other analyses, adjusted as one family. An undefined one keeps its place."""

    kind: Literal["adjust"] = Field(description="The analysis's kind.")
    method: Literal["bonferroni", "holm", "hochberg", "bh", "fixed_sequence"] = Field(
        description="`bh` controls the false discovery rate, and the others the family-wise error rate."
    )
    p: Annotated[
        dict[Slug, Annotated[Reference, parsed_from(_reference, "p-value")]],
        AfterValidator(lambda family: dict(sorted(family.items()))),
    ] = Field(min_length=1, description="Each hypothesis's name and p-value, such as `overall: itt.difference.p`.")
    order: Labels = Field((), description="For `fixed_sequence`: every hypothesis, in the order tested.")

    @property
    def hypotheses(self) -> tuple[str, ...]:
        return self.order or tuple(self.p)

    def reads(self) -> set[str]:
        return {reference.analysis for reference in self.p.values()}

    def sources(self) -> dict[str, tuple[Reference, ...]]:
        family, sources = tuple(self.p[name] for name in self.hypotheses), {}
        for place, name in enumerate(self.hypotheses):
            own = sources[f"unadjusted[{name}]"] = family[place : place + 1]
            sources[f"p[{name}]"] = (
                own if self.method == "bonferroni" else family[: place + 1] if self.order else family
            )
        return sources

    def resolve(self, scope: Scope, gates: Mapping[str, Gate]) -> Self:
        offers = {
            name: source.offers(scope.panels, gates)
            for name in self.reads()
            if isinstance(source := scope.analyses.get(name), Analysis)
        }
        first: dict[Reference, str] = {}
        for name, reference in self.p.items():
            if fault := _fault(scope, reference, offers.get(reference.analysis)):
                scope.report(fault[0], fault[1], "p", name, help=fault[2])
            elif (twin := first.setdefault(reference, name)) != name:
                help = "each hypothesis needs a p-value of its own"
                scope.report("S301", f"`{reference}` is already in the family, as `{twin}`", "p", name, help=help)
        self._check_order(scope)
        scope.settle()
        return self.knowing(offers)

    def _check_order(self, scope: Scope) -> None:
        if self.method != "fixed_sequence":
            if self.order:
                scope.report("S301", f"`order` has no part in the method `{self.method}`", "order", help="remove it")
        elif not self.order:
            help = f"the order of `p` has no meaning, so list them: `order: [{', '.join(self.p)}]`"
            scope.report("S102", "a fixed sequence needs an `order`", "method", help=help)
        elif strays := [name for name in self.order if name not in self.p]:
            for name in strays:
                at, help = self.order.index(name), suggestion(name, self.p)
                scope.report("S101", f"`p` has no hypothesis `{name}`", "order", at, help=help)
        elif absent := [f"`{name}`" for name in self.p if name not in self.order]:
            scope.report("S102", f"`order` leaves out {joined(absent)}", "order", help="list every hypothesis of `p`")

    def describe(self) -> Iterable[str]:
        method, promise = METHODS[self.method]
        yield f"The p-values for {joined(self.hypotheses)} are adjusted as one family, by {method}."
        yield f"They are {joined((f'{self.p[name]} ({name})' for name in self.hypotheses), len(self.p))}."
        if self.order:
            yield "They are tested in that order: each adjusted p is the largest so far, so a miss stops all after it."
        yield promise
        yield "An undefined p keeps its place: it counts as 1 for the others, and its own adjusted p is undefined."

    def offers(self, panels: Panels, gates: Mapping[str, Gate]) -> dict[str, Offer]:
        read = {each: self.offer_of(each) or Offer("", {each.field: SHARE}) for each in self.p.values()}
        floors = {reference: max(offer.fields[reference.field].low, 0) for reference, offer in read.items()}
        offers = {}
        for key, sources in self.sources().items():
            column, _, name = key[:-1].partition("[")
            least = floors[self.p[name]]
            if column == "p":
                least = min(self._least(least, [floors[source] for source in sources]), 1)
            # A clone hides it only if it hides every p that enters it.
            contrasts = [read[source].contrasts for source in sources]
            offers[key] = Offer(
                f"{'adjusted' if column == 'p' else column} p-value for {name}",
                {"value": Range(least, 1)},
                headline=column == "p",
                why={"value": f"its family's tests cannot give less than {least:.3g}"} if least else {},
                contrasts=None if None in contrasts else tuple(sorted({n for each in contrasts for n in each or ()})),
            )
        return offers

    def _least(self, own: float, family: Sequence[float]) -> float:
        """A bound on an adjusted p, from the least that each test can give, as with few permutations."""
        if self.method == "fixed_sequence":
            return max(family)
        return max(own, len(self.p) * min(family)) if self.method in ("bonferroni", "holm") else own


def _fault(scope: Scope, reference: Reference, offers: Mapping[str, Offer] | None) -> tuple[str, str, str] | None:
    name, statistic = reference.analysis, reference.statistic
    if offers is None:
        help = suggestion(name, scope.analyses) if scope.analyses else "declare it under `analyses`"
        return "S101", f"there is no other valid analysis `{name}` to read", help
    if statistic not in offers:
        return "S110", f"`{name}` has no statistic `{statistic}`", suggestion(statistic, offers)
    tests = [Reference(name, key, "p") for key, offer in offers.items() if "p" in offer.fields]
    tests += [Reference(name, key) for key in offers if key.partition("[")[0] == "p"]
    if reference in tests:
        return None
    help = suggestion(f"{name}.{statistic}.p", map(str, tests)) if tests else f"`{name}` makes no test"
    return "S110", f"`{reference}` is not a p-value that `{name}` gives", help
