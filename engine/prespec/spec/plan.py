"""A resolved spec with its frozen panels: all that is needed to evaluate it, once there are data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from prespec.analyses.base import Offer
from prespec.gates.automatic import Integrity, Levels
from prespec.gates.base import Gate
from prespec.spec.document import Spec
from prespec.syntax.nodes import Reference
from prespec.syntax.proving import Range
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
    def gates(self) -> dict[str, Gate]:
        """Every gate in the order reported: the datasets' own, the declared ones, then the analyses' own."""
        gates: dict[str, Gate] = {}
        for name, dataset in sorted(self.spec.datasets.items()):
            gates[f"{name}.integrity"] = self._integrity(name)
            if levels := {column: declared.levels for column, declared in dataset.declared.items() if declared.levels}:
                gates[f"{name}.levels"] = Levels(dataset=name, columns=levels)
        gates |= sorted(self.spec.gates.items())
        for name, analysis in sorted(self.spec.analyses.items()):
            rules = self.spec.decision.pass_if if self.spec.decision else ()
            alone = [rule for rule in rules if {reference.analysis for reference in rule.references} == {name}]
            owned = analysis.gates() | analysis.gates_for(alone)
            gates |= {f"{name}.{own}": gate.with_files(self.files_of(name)) for own, gate in owned.items()}
        return gates

    def _integrity(self, name: str) -> Integrity:
        dataset = self.spec.datasets[name]
        asked = [
            gate for analysis in self.spec.analyses.values() for gate in analysis.integrity() if gate.dataset == name
        ]
        keys = {tuple(sorted(key)) for key in (dataset.key, *(key for gate in asked for key in gate.keys)) if key}
        return Integrity(
            dataset=name,
            keys=tuple(sorted(keys)),
            labelled_once=tuple(sorted({pair for gate in asked for pair in gate.labelled_once})),
            filled=tuple(sorted({name for gate in asked for name in gate.filled}.difference(*keys))),
            ranges=tuple(column for column, declared in dataset.declared.items() if declared.range),
        )

    @cached_property
    def offers(self) -> dict[str, dict[str, Offer]]:
        """The statistics of each analysis."""
        return {
            name: analysis.offers(self.panels, self.spec.gates) for name, analysis in sorted(self.spec.analyses.items())
        }

    def offer(self, reference: Reference) -> Offer:
        return self.offers[reference.analysis][reference.statistic]

    def range(self, reference: Reference) -> Range:
        return self.offer(reference).fields[reference.field]

    def spellings(self, dataset: str) -> dict[str, list[str]]:
        """The frozen feature names, for the reader to recognise in another letter case."""
        features = sorted({feature for panel in self.panels.values() for feature in panel.features})
        return dict.fromkeys(self.spec.datasets[dataset].with_role("feature") if features else (), features)
