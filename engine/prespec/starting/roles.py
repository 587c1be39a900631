"""Propose a role for each column. The first rule that fits wins.

The rules are those of the R package masque, with the names that clinical tables use. Any column could be an outcome,
whatever is proposed for it, so labels are listed only where the user, or a name with no other sense, says "treatment".
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from prespec.custody.actions import is_personal
from prespec.starting.sighting import Seen
from prespec.tables.cells import loose
from prespec.tables.columns import Role

MOST_LEVELS = 12

_PERSON = re.compile(r"((first|last|full|given|family|patient|participant|subject) ?|sur|fore)?name|initials")
_ID = re.compile(r".*\bid\b.*|u?subjid|subject|patient|participant|sample|animal")
_DESIGN = re.compile(
    r"(rep|replicate|block) ?\d*|row|col|column|range|plot|plot ?no|site|site ?name|trial ?site|env|environment|trial"
    r"|trial ?acronym|year|season|colrep|tos|centre|center|clinic|cluster|location"
)
_VISIT = re.compile(r"a?visit|time ?point|period|time|day|week|month")
_TREATMENT = re.compile(r".*(treatment|genotype).*|(variety|cultivar|trt).*|dose")
_ONLY_TREATMENT = re.compile(
    r"((study|trial|assigned|randomi[sz]ed) )?(treatment|genotype|variety|cultivar|trt|dose|arm|rx|allocation)"
    r"( ?(arm|group|name|code|\d+))?"
)
_OUTCOME = re.compile(r"(grain ?)?yield( .*)?|.*\b(response|outcome|endpoint)\b.*")
_EVENT = re.compile(r".*\b(event|died|dead|death|status|relapsed?|progressed)\b.*")
_TIME = re.compile(r"(.* )?(fu)?(time|days|weeks|months|years)( .*)?")
_BASELINE = re.compile(r".*\b(age|sex|gender|male|female|baseline|before|pre)\b.*")
_CONTROL = re.compile(r".*\b(control|ctrl|placebo|standard|usual|untreated|vehicle|sham|none|no|false)\b.*|0")


@dataclass(eq=False)
class Guess:
    seen: Seen
    role: Role
    why: str
    levels: tuple[str, ...] = ()
    options: dict[str, str] = field(default_factory=dict)
    """Further keys of its declaration, as YAML."""

    @property
    def name(self) -> str:
        return self.seen.name

    @property
    def type(self) -> str | None:
        """Its type, where that does not follow from its role."""
        sort = self.seen.sort
        if self.role == "outcome":
            by_name = sort == "empty" and _EVENT.fullmatch(words(self.name))
            return "boolean" if by_name or sort in ("boolean", "label", "text") else None
        if self.role == "covariate" and sort != "number":
            return "boolean" if sort == "boolean" else "label"
        return None


@dataclass(frozen=True)
class Roles:
    columns: list[Guess]
    outcome: Guess
    treatment: Guess
    time: Guess | None
    """The time to the outcome, if that is an event."""


def words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def personal(name: str) -> bool:
    return is_personal(name) or bool(_PERSON.fullmatch(words(name)))


def recognised(name: str) -> bool:
    return any(rule.fullmatch(words(name)) for rule in (_ID, _DESIGN, _TREATMENT, _ONLY_TREATMENT, _OUTCOME))


def propose(table: Sequence[Seen], outcome: str | None, treatment: str | None) -> Roles:
    """Where the table has no outcome or no treatment, a column is proposed that it must still be given."""
    revisited = any(seen.repeats for seen in table if _ID.fullmatch(words(seen.name)))
    columns = {seen.name: _by_rule(seen, revisited=revisited) for seen in table}
    if treatment:
        for guess in columns.values():
            if guess.role == "treatment":
                guess.role, guess.why = "covariate", "guess: not the treatment that you named"
        columns[treatment] = Guess(columns[treatment].seen, "treatment", "as you said")
    if outcome:
        columns[outcome] = Guess(columns[outcome].seen, "outcome", "as you said")
    guesses = list(columns.values())
    measured = columns[outcome] if outcome else _outcome(guesses)
    time = _time_to(measured, guesses)
    compared = _treatment(guesses)
    for guess in guesses:
        if guess.role == "treatment" and (guess.name == treatment or _only_treatment(guess.name)):
            guess.levels = _levels(guess.seen)
    return Roles(guesses, measured, compared, time)


def _only_treatment(name: str) -> bool:
    return words(name) == "group" or bool(_ONLY_TREATMENT.fullmatch(words(name)))


def _by_rule(seen: Seen, *, revisited: bool) -> Guess:
    name, named = words(seen.name), "guess, from its name"
    if seen.sort == "date":
        return Guess(seen, "date", "guess: it holds dates")
    if _ID.fullmatch(name):
        return Guess(seen, "id", named)
    if _DESIGN.fullmatch(name) or (revisited and _VISIT.fullmatch(name)):
        return Guess(seen, "design", named)
    if _OUTCOME.fullmatch(name):  # before the treatments, for `treatment_response`
        return Guess(seen, "outcome", named)
    if _ONLY_TREATMENT.fullmatch(name) or (_TREATMENT.fullmatch(name) and seen.sort not in ("number", "boolean")):
        return Guess(seen, "treatment", named)
    if seen.sort == "text":
        return Guess(seen, "text", "guess: most of its cells differ")
    return Guess(seen, "covariate", "guess: make it an outcome if the treatment could affect it")


def _unsettled(guesses: Sequence[Guess], *sorts: str) -> list[Guess]:
    return [guess for guess in guesses if guess.role == "covariate" and guess.seen.sort in sorts]


def _outcome(guesses: list[Guess]) -> Guess:
    if named := [guess for guess in guesses if guess.role == "outcome"]:
        return named[0]
    measures = [
        guess
        for guess in _unsettled(guesses, "number", "boolean", "empty")
        if not _BASELINE.fullmatch(words(guess.name)) and not _only_treatment(guess.name)
    ]
    if events := [one for one in measures if one.seen.sort != "number" and _EVENT.fullmatch(words(one.name))]:
        return _made(events[0], "outcome", "guess, from its name")
    if measures := [guess for guess in measures if guess.seen.sort != "empty"] or measures:
        return _made(measures[-1], "outcome", "guess: the last column that could be one")
    return _added(guesses, "outcome")


def _time_to(outcome: Guess, guesses: Sequence[Guess]) -> Guess | None:
    if outcome.type == "boolean" and _EVENT.fullmatch(words(outcome.name)):
        for guess in _unsettled(guesses, "number", "empty"):
            if _TIME.fullmatch(name := words(guess.name)) and not _BASELINE.fullmatch(name):
                return _made(guess, "outcome", "guess: the time to the event, or to the end of follow-up")
    return None


def _treatment(guesses: list[Guess]) -> Guess:
    if named := [guess for guess in guesses if guess.role == "treatment"]:
        return min(named, key=lambda guess: not _only_treatment(guess.name))
    if groups := [guess for guess in guesses if guess.role in ("covariate", "text") and _only_treatment(guess.name)]:
        return _made(groups[0], "treatment", "guess, from its name")
    for guess in _unsettled(guesses, "label", "boolean"):
        if len(guess.seen.counts) > 1 and not _BASELINE.fullmatch(words(guess.name)):
            return _made(guess, "treatment", "guess: the first column of labels")
    return _added(guesses, "treatment")


def _made(guess: Guess, role: Role, why: str) -> Guess:
    guess.role, guess.why = role, why
    return guess


def _added(guesses: list[Guess], role: Role) -> Guess:
    name: str = role
    while name in {loose(guess.name) for guess in guesses}:
        name += "2"
    guesses.append(Guess(Seen(name), role, "NOT IN THE TABLE: add it there, or name another column"))
    return guesses[-1]


def _levels(seen: Seen) -> tuple[str, ...]:
    """Its labels if they are few, with a likely reference first. With an empty cell, they would fail their gate."""
    labels = {loose(label): label for label in sorted(seen.counts, reverse=True)}.values()
    if not (seen.complete and seen.repeats and 1 < len(labels) <= MOST_LEVELS):
        return ()
    return tuple(sorted(labels, key=lambda label: (not _CONTROL.fullmatch(words(label)), label)))
