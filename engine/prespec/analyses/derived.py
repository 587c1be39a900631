"""Analyses that read no rows, only the statistics of others. What is known of those carries through to theirs."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Self

from pydantic import PrivateAttr

from prespec.analyses.base import Analysis, Offer
from prespec.syntax.nodes import Reference


class Derived(Analysis):
    _known: Mapping[str, Mapping[str, Offer]] = PrivateAttr(default_factory=dict)

    @abstractmethod
    def sources(self) -> dict[str, tuple[Reference, ...]]:
        """For each statistic, all that its value depends on. It never falls as one of them rises."""

    def knowing(self, offers: Mapping[str, Mapping[str, Offer]]) -> Self:
        """The same, told what the analyses that it reads offer. That follows from the spec, so no lock holds it."""
        told = self.model_copy()
        told._known = {name: offers[name] for name in self.reads() & offers.keys()}
        return told

    def offer_of(self, source: Reference) -> Offer | None:
        return self._known.get(source.analysis, {}).get(source.statistic)
