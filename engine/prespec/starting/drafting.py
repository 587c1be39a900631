"""Draft a spec for a table. Only names, counts and a treatment's labels reach the text or the notes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from prespec.errors import DataError, UsageError, counted, listed, suggestion
from prespec.starting.proposals import ANALYSIS, Layout, analysis_for, layout_of, rehearsal_for
from prespec.starting.quoting import mapping, scalar, sequence
from prespec.starting.roles import Guess, Roles, personal, propose, recognised
from prespec.starting.sighting import Seen, header_in, sight, usable_names
from prespec.syntax.yaml_source import YamlSource
from prespec.tables.cells import loose
from prespec.tables.columns import Column
from prespec.tables.layout import match_columns
from prespec.tables.reading import read_table

DATASET = "data"
MOST_COLUMNS = 100
"""Of a wider table, columns past these are declared only if their names say what they are."""

_FEATURES = ("feature", "gene", "protein", "metabolite", "analyte")
_REMEDIES: tuple[dict[str, str], ...] = (
    {"missing": "[NA]"},
    {"letter_case": "ignore"},
    {"missing": "[NA]", "letter_case": "ignore"},
)


@dataclass(frozen=True)
class Drafted:
    text: str
    """The spec, less its first keys."""
    roles: dict[str, str]
    notes: list[str]
    has_rows: bool


@dataclass(frozen=True)
class Source:
    content: bytes
    shown: str
    sheet: str | None

    def fault(self, guesses: Sequence[Guess]) -> DataError | None:
        """Why a run could not read these columns as they are declared."""
        written: Any = YamlSource(mapping({one.name: mapping(_keys(one)) for one in guesses}), self.shown).data
        columns = {name: Column.model_validate(keys) for name, keys in written.items()}
        try:
            read_table(self.content, columns, name=self.shown, sheet=self.sheet)
        except DataError as error:
            return error
        return None


def draft(source: Source, path: str, outcome: str | None, treatment: str | None) -> Drafted:
    """`path` leads from the spec to the table."""
    header = header_in(source.content, source.shown, source.sheet)
    source, names = Source(source.content, source.shown, header.sheet), usable_names(header)
    wanted = {"--outcome": outcome, "--treatment": treatment}
    said = {names[at] for one in filter(None, wanted.values()) for at in match_columns(names, [one]).get(one, ())}
    private = [name for name in names if personal(name) and name not in said]
    kept = [
        name
        for at, name in enumerate(names)
        if name not in private and (at < MOST_COLUMNS or name in said or recognised(name))
    ][: 10 * MOST_COLUMNS]
    table, unread = sight(header, list(dict.fromkeys([*kept, *sorted(said)])))
    _refuse_headless(table, said, source.shown)
    outcome, treatment = (_column(names, one, flag) for flag, one in wanted.items())
    if outcome and outcome == treatment:
        raise UsageError(f"`{outcome}` cannot be both the outcome and the treatment")

    roles = propose(table, outcome, treatment)
    layout = layout_of(roles)
    notes = [f"Left undeclared, as the names suggest personal data: {listed(private)}."] if private else []
    if left := len(header.names) - len(private) - len(table):
        notes.append(f"Left undeclared: {counted(left, 'column')} with a repeated or overlong name, or of too many.")
    if unread:
        notes.append(f"Only the header was used: {unread.message}.")
    else:
        notes += _make_readable(source, roles, layout)
    notes += _shortfalls(table, roles, layout)
    lines = [*_dataset(roles, path, source.sheet, notes), *_plan(roles, layout)]
    return Drafted("\n".join(lines) + "\n", {one.name: one.role for one in roles.columns}, notes, unread is None)


def _shortfalls(table: Sequence[Seen], roles: Roles, layout: Layout) -> Iterator[str]:
    for guess in (roles.outcome, roles.treatment):
        if guess.seen not in table:
            yield f"No column looks like the {guess.role}. Name one with `--{guess.role}`, or edit the spec."
    if roles.time and (layout.units or not roles.treatment.levels):
        yield f"The analysis ignores `{roles.time.name}`. To use it, see the template `survival`."
    if features := [seen.name for seen in table if loose(seen.name) in _FEATURES and seen.repeats]:
        yield f"The analysis pools every `{features[0]}`. To audit a list of them, see the template `panel`."


def _column(names: Sequence[str], wanted: str | None, flag: str) -> str | None:
    if wanted is None:
        return None
    if len(found := match_columns(names, [wanted]).get(wanted, [])) != 1:
        raise UsageError(f"`{flag}` names `{wanted}`, but the table has no one such column", suggestion(wanted, names))
    return names[found[0]]


def _refuse_headless(table: Sequence[Seen], said: set[str], shown: str) -> None:
    """A first row of data would be shown as names. A true name may recur too, as `treatment` does beside `control`."""
    recurring = [seen for seen in table if seen.name in seen.counts]
    if recurring and not any(seen.name in said or recognised(seen.name) for seen in table if seen not in recurring):
        help = "put a row of column names above the table; if it has one, name a column with `--outcome`"
        raise DataError(f"the first row of {shown} looks like data, not like a header", help)


def _make_readable(source: Source, roles: Roles, layout: Layout) -> Iterator[str]:
    """Mend each declaration that a run would refuse. Failing that, leave the column out, unless it is needed."""
    present = [guess for guess in roles.columns if guess.seen.cells]
    needed = (roles.outcome, roles.treatment, roles.time, *layout.blocks, *layout.units)
    for guess in present if present and source.fault(present) else ():
        if not (fault := source.fault([guess])):
            continue
        guess.options = next((one for one in _REMEDIES if not source.fault([replace(guess, options=one)])), {})
        if "missing" in guess.options:
            yield f"In `{guess.name}`, NA is taken as missing. If it is a label, use `levels`."
        if guess.options:
            continue
        if guess not in needed:
            roles.columns.remove(guess)
            yield f"Left undeclared: {fault.message}."
        elif guess.type == "boolean":
            yield f"Before you lock, give `{guess.name}` its labels under `true_if` and `false_if`."
        else:
            yield f"Mend this before you lock: {fault.message}; {fault.help}."


def _keys(guess: Guess) -> dict[str, str]:
    keys = {"role": guess.role, "type": guess.type, "levels": guess.levels and sequence(guess.levels)}
    return {key: value for key, value in keys.items() if value} | guess.options


def _formula_names(roles: Roles) -> Mapping[Guess, str]:
    """A name that a formula or a rule could not hold gives way to that of a copy."""
    taken, named = {loose(guess.name) for guess in roles.columns}, {}
    for guess in roles.columns:
        name = guess.name
        awkward = not name.isprintable() or ":" in name or all(quote in name for quote in "`\"'")
        if awkward and guess.role in ("outcome", "treatment", "design", "id"):
            name = guess.role
            while name in taken:
                name += "2"
            taken.add(name)
        named[guess] = name
    return named


def _comment(text: str) -> str:
    return "# " + "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _dataset(roles: Roles, path: str, sheet: str | None, notes: Sequence[str]) -> Iterator[str]:
    yield from ("# question: Say here what the audit asks.", "", "datasets:", f"  {DATASET}:")
    yield f"    path: {scalar(path, alone=True)}   # sealed; once it is final, pin it with `prespec seal`"
    if sheet:
        yield f"    sheet: {scalar(sheet, alone=True)}"
    keys = [one for one in roles.columns if one.role == "id" and one.seen.counts and one.seen.complete]
    if keys := [one for one in keys if len(set(map(loose, one.seen.counts))) == len(one.seen.cells)]:
        yield f"    key: {sequence([keys[0].name])}   # guess: one row for each"
    yield "    columns:"
    for guess, name in _formula_names(roles).items():
        written = _keys(guess)
        yield f"      {scalar(guess.name)}: {mapping(written) if len(written) > 1 else guess.role}   # {guess.why}"
        if name != guess.name:
            yield f"      {name}: {mapping(written | {'from': scalar(guess.name)})}   # a copy that formulas can name"
    yield from (f"      {_comment(note)}" for note in notes)


def _plan(roles: Roles, layout: Layout) -> Iterator[str]:
    proposal = analysis_for(roles, layout, _formula_names(roles))
    yield from ("", "# gates:   # judged on labels and counts: if one fails, no analysis starts")
    yield f"#   measured: {mapping({'kind': 'missing', 'column': scalar(roles.outcome.name), 'at_most': 0.1})}"
    yield from ("", "analyses:", f"  {ANALYSIS}:   # guess: {proposal.why}")
    for key, value in proposal.options.items():
        yield f"    {key}: {value}" + "   # guess: the arm that the other is compared with" * (key == "reference")
    yield from ("", "decision:", "  pass_if:   # guess: a difference in either direction, at the 5% level")
    yield f"    - {scalar(proposal.rule, alone=True)}"
    if rehearsal := rehearsal_for(roles, layout):
        yield from ("", "rehearsal:   # the table's size; add the `baseline`, `sd` and `effect` that you expect")
        yield from (f"  {key}: {value}" for key, value in rehearsal.items())
