"""Build the composite index."""

import numpy as np

from prespec.analyses.base import Computed, Inputs
from prespec.analyses.composite.limits import FLOORS
from prespec.analyses.composite.options import Composite
from prespec.analyses.formulas import as_numbers
from prespec.errors import UsageError, joined
from prespec.records.results import Statistic
from prespec.stats.composite.index import Domain, composite_index
from prespec.tables.table import Table


def compute(options: Composite, inputs: Inputs) -> Computed:
    table, key = inputs.tables[options.dataset], inputs.datasets[options.dataset].key
    phases = table.labels(options.phase).levels if options.phase else ()
    try:
        index = composite_index(
            as_numbers(table, table.columns),
            {name: Domain(**domain.model_dump()) for name, domain in sorted(options.domains.items())},
            hidden=options.hidden,
            scaling=options.scaling,
            scale_by=options.scale_by,
            coupling=None if options.extra == "compensation" else options.extra,
            compensation=options.extra == "compensation",
            extra_weight=options.extra_weight,
            group_by=options.group_by,
            mode=options.mode,
            time=options.time,
            window=options.window,
            align=options.align,
            phase=options.phase,
            # A phase that no row has gets a code that no row has.
            baseline=[float(phases.index(label)) if label in phases else -1.0 for label in options.baseline],
            recovery=[float(phases.index(label)) if label in phases else -2.0 for label in options.recovery],
        )
    except UsageError as error:  # what no gate can see, such as an anchor that is unrelated to its axis
        return Computed({}, len(table), notes=(f"The index was not built: {error.message}.",))
    scored = int((~np.isnan(index.rows["composite"])).sum())
    values = {"mean": index.mean_composite, "n": scored}
    values |= {f"{what}[{name}]": value for name, found in index.influence.items() for what, value in found.items()}
    values |= {f"anchor[{name}]": r for name, r in index.anchor_correlation.items()}
    tables = {"rows": Table({name: table.columns[name] for name in key} | dict(Table.of(index.rows).columns))}
    if index.groups is not None:
        units = table.take(index.groups["first_row"].astype(np.intp))
        scores = Table.of({name: column for name, column in index.groups.items() if name != "first_row"})
        tables["groups"] = Table({name: units.columns[name] for name in options.group_by} | dict(scores.columns))
    screened = sorted({column for columns in index.screened.values() for column in columns})
    notes = [f"Dropped as hidden: {joined(index.hidden)}."] * bool(index.hidden)
    notes += [f"Left out as empty or constant: {joined(screened)}."] * bool(screened)
    for _, domain in sorted(options.domains.items()):
        floor = FLOORS[domain.transform]
        if lost := [column for column in options.shown(domain) if (table.numbers(column) <= floor).any()]:
            notes.append(f"Values that {domain.transform} cannot take count as gaps, in {joined(lost)}.")
    return Computed(
        {name: Statistic(value=value) for name, value in values.items()},
        scored,
        {"no domain has a value": len(table) - scored},
        details={
            "hidden": sorted(index.hidden),
            "screened": screened,
            "domain_correlation": {
                f"{a}:{b}": Statistic(value=r).value for (a, b), r in index.domain_correlation.items()
            },
            "note_codes": list(index.note_codes),
        },
        notes=(*notes, *index.notes),
        tables=tables,
    )
