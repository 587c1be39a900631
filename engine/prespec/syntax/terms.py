"""The parts of a model formula, and their canonical text."""

from dataclasses import dataclass, field

QUOTES = "`\"'"


@dataclass(frozen=True)
class Variable:
    """A column in a formula. `factor` says that it was wrapped in `factor()`."""

    name: str
    factor: bool = False
    offset: int = field(default=0, compare=False)
    """Where its name first stands in the text."""

    @property
    def label(self) -> str:
        return f"factor({self.name})" if self.factor else self.name

    def __str__(self) -> str:
        return f"factor({quoted(self.name)})" if self.factor else quoted(self.name)


@dataclass(frozen=True)
class Term:
    """A main effect or an interaction. Its variables stand in order of first appearance in the formula."""

    variables: tuple[Variable, ...]

    @property
    def label(self) -> str:
        """The term as R prints it, without quotes. No two terms of a formula share a label."""
        return ":".join(variable.label for variable in self.variables)

    def __str__(self) -> str:
        return ":".join(map(str, self.variables))


@dataclass(frozen=True)
class Formula:
    """A response and distinct terms in fitting order: by degree, and as written within a degree."""

    response: Variable
    terms: tuple[Term, ...]
    unexpanded: str = field(default="", compare=False, repr=False)
    """The right-hand side as written, with uniform spaces and quotes."""

    @property
    def predictors(self) -> tuple[Variable, ...]:
        """The variables of the terms, each once, in the order in which they are fitted."""
        return tuple(dict.fromkeys(variable for term in self.terms for variable in term.variables))

    @property
    def variables(self) -> tuple[Variable, ...]:
        """The response, then the predictors."""
        return (self.response, *self.predictors)

    def __str__(self) -> str:
        """The expanded terms, as a text that parses to an equal formula.

        Where expanding would relabel a term (`b:a + a` would come back as `a + a:b`), they stay as written.
        """
        position = {variable: i for i, variable in enumerate(self.predictors)}
        orders = ([position[variable] for variable in term.variables] for term in self.terms)
        if self.unexpanded and any(order != sorted(order) for order in orders):
            return f"{self.response} ~ {self.unexpanded}"
        return f"{self.response} ~ {' + '.join(map(str, self.terms)) or 1}"


@dataclass(frozen=True)
class RandomTerm:
    """Correlated effects that each level of `group` has of its own."""

    intercept: bool
    slopes: tuple[Term, ...]
    group: Term

    def __str__(self) -> str:
        return f"({' + '.join(map(str, (int(self.intercept), *self.slopes)))} | {self.group})"


@dataclass(frozen=True)
class MixedFormula:
    """Fixed terms, and random ones as written, with `a / b` and `||` expanded."""

    fixed: Formula
    random: tuple[RandomTerm, ...]

    @property
    def variables(self) -> tuple[Variable, ...]:
        """The response, then every other column, each once."""
        terms = (term for random in self.random for term in (*random.slopes, random.group))
        named: dict[str, Variable] = {}
        for variable in (*self.fixed.variables, *(variable for term in terms for variable in term.variables)):
            named.setdefault(variable.name, variable)
        return tuple(named.values())

    def __str__(self) -> str:
        return " + ".join(map(str, (self.fixed, *self.random)))


def is_bare(word: str) -> bool:
    return word.lstrip(".").replace(".", "_").isidentifier()


def quoted(name: str) -> str:
    if is_bare(name):
        return name
    quote = next((quote for quote in QUOTES if quote not in name), "`")
    return f"{quote}{name}{quote}"
