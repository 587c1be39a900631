"""A resolved spec with its frozen panels: all that is needed to evaluate it, once there are data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from prespec.analyses.base import Offer
from prespec.analyses.derived import Derived
from prespec.gates.automatic import Integrity, Levels
from prespec.gates.base import Gate
from prespec.gates.group_counts import GroupCounts
from prespec.spec.document import Spec
from prespec.spec.step_wording import demands
from prespec.syntax.nodes import Reference, Rule
from prespec.syntax.proving import Range
from prespec.tables.catalogue import Catalogue
from prespec.tables.declarations import Dataset
from prespec.tables.limits import Bounded, Limit
from prespec.tables.panels import FrozenPanel


@dataclass(frozen=True)
class Plan:
    spec: Spec
    panels: Mapping[str, FrozenPanel]
    files: Mapping[str, bytes] = field(default_factory=dict)
    """The frozen inputs, of which the analyses' own files are used."""

    def files_of(self, analysis: str) -> dict[str, bytes]:
        start = f"analyses.{analysis}."
        return {key.removeprefix(start): content for key, content in self.files.items() if key.startswith(start)}

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.spec.datasets, self.spec.populations)

    @property
    def datasets(self) -> Mapping[str, Dataset]:
        """Datasets and populations as gates and analyses get them: joined, and with their prepared types."""
        return self.catalogue.prepared

    @cached_property
    def gates(self) -> dict[str, Gate]:
        """Every gate in the order reported: the datasets' own, the declared ones, then the analyses' own."""
        gates: dict[str, Gate] = {}
        for name, dataset in sorted(self.spec.datasets.items()):
            gates[f"{name}.integrity"] = self._integrity(name)
            if levels := {column: declared.levels for column, declared in dataset.declared.items() if declared.levels}:
                gates[f"{name}.levels"] = Levels(dataset=name, columns=levels)
        gates |= {f"{name}.integrity": self._integrity(name) for name in sorted(self.spec.populations)}
        gates |= sorted(self.spec.gates.items())
        about: dict[frozenset[str], list[Rule]] = {}
        for rule in self.spec.decision.pass_if if self.spec.decision else ():
            about.setdefault(frozenset(reference.analysis for reference in rule.references), []).append(rule)
        for name, analysis in sorted(self.spec.analyses.items()):
            owned = analysis.gates() | analysis.gates_for(about.get(frozenset([name]), []))
            gates |= {f"{name}.{own}": gate.with_files(self.files_of(name)) for own, gate in owned.items()}
        return gates

    @cached_property
    def blind_gates(self) -> frozenset[str]:
        return frozenset(name for name, gate in self.gates.items() if self.blind(gate))

    def blind(self, gate: Gate) -> bool:
        """False if the gate could show missingness by treatment group, be it through a population or a copy."""
        dataset = self.datasets[gate.dataset]
        counts_only = isinstance(gate, Integrity | Levels | GroupCounts) and not dataset.long
        if isinstance(gate, Integrity) and not set(gate.filled).isdisjoint(dataset.with_role("outcome")):
            counts_only = False
        if not counts_only and any(map(self.catalogue.chosen_by_arm, gate.datasets)):
            return False
        columns = dict(dataset.declared)
        for name in self.catalogue.arms(gate.dataset):
            if columns[name].role != "outcome":
                columns[name] = columns[name].model_copy(update={"role": "treatment"})
        return gate.blind(dataset.model_copy(update={"columns": columns, "column_sets": {}}))

    def limits(self, name: str) -> list[Limit]:
        """What the analyses need of a dataset or population, besides the ranges that are written into the spec."""
        found: list[Limit] = []
        for analysis in self.spec.analyses.values():
            needs: list[tuple[tuple[str, str], Range | str]] = [*analysis.ceilings().items()]
            needs += [need for need in analysis.ranges().items() if not self._declared(*need[0], need[1])]
            for (dataset, column), bound in needs:
                if dataset == name and self.datasets[name].declared[column].numeric:
                    found.append(Bounded(column, bound))
            found += analysis.limits(self.datasets).get(name, ())
        return sorted((limit for at, limit in enumerate(found) if limit not in found[:at]), key=str)

    def _declared(self, dataset: str, name: str, need: Range) -> bool:
        """Whether the column's own `range` already holds it to this."""
        low, high = self.datasets[dataset].declared[name].range or (None, None)
        within = (-math.inf if low is None else low) >= need.low and (math.inf if high is None else high) <= need.high
        return within and self.catalogue.is_as_read(dataset, name)

    def _integrity(self, name: str) -> Integrity:
        """A population's leaves to its dataset's what that already checks."""
        dataset = self.spec.datasets.get(name)
        own = [dataset.key, *(join.on for join in self.catalogue.joins_to(name))] if dataset else []
        asked = [
            gate for analysis in self.spec.analyses.values() for gate in analysis.integrity() if gate.dataset == name
        ]
        keys = {tuple(sorted(key)) for key in (*own, *(key for gate in asked for key in gate.keys)) if key}
        return Integrity(
            dataset=name,
            may_be_empty=dataset is None,
            keys=tuple(sorted(keys)),
            labelled_once=tuple(sorted({pair for gate in asked for pair in gate.labelled_once})),
            filled=tuple(sorted({name for gate in asked for name in gate.filled}.difference(*keys))),
            ranges=tuple(column for column, declared in dataset.declared.items() if declared.range) if dataset else (),
            prepared=(*(demands(dataset) if dataset else ()), *dict.fromkeys(map(str, self.limits(name)))),
        )

    @cached_property
    def offers(self) -> dict[str, dict[str, Offer]]:
        """The statistics of each analysis."""
        offers: dict[str, dict[str, Offer]] = {}
        for name in self.spec.run_order:
            analysis = self.spec.analyses[name]
            told = analysis.knowing(offers) if isinstance(analysis, Derived) else analysis
            offers[name] = told.offers(self.panels, self.spec.gates)
        return dict(sorted(offers.items()))

    def offer(self, reference: Reference) -> Offer:
        return self.offers[reference.analysis][reference.statistic]

    def range(self, reference: Reference) -> Range:
        return self.offer(reference).fields[reference.field]

    def spellings(self, dataset: str) -> dict[str, list[str]]:
        """The frozen feature names and other labels that the spec names, for the reader to know in another case."""
        features = sorted({feature for panel in self.panels.values() for feature in panel.features})
        declared = self.spec.datasets[dataset]
        columns = (declared.declared[name].source or name for name in declared.with_role("feature"))
        known = dict.fromkeys(columns if features else (), features)
        for column, label in self.catalogue.named_labels(dataset):
            known[column] = sorted({*known.get(column, ()), label})
        return known
