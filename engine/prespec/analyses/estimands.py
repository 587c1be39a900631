"""What is being estimated, in the author's words. The report prints it; nothing is computed from it."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import BeforeValidator, Field

from prespec.syntax.direction import Neutral
from prespec.syntax.model import Model, Text


class Estimand(Model):
    """The attributes of ICH E9(R1), each optional. Plain text is short for `{statement: text}`."""

    statement: Text | None = Field(None, description="The estimand as a whole.")
    treatment: Text | None = Field(None, description="The treatment conditions that are compared.")
    population: Text | None = Field(None, description="Whom the question is about.")
    variable: Text | None = Field(None, description="The endpoint that is measured on each of them.")
    intercurrent_events: Text | None = Field(
        None, description="Each event, such as stopping treatment, and the strategy for it."
    )
    summary: Text | None = Field(None, description="The population-level summary, such as a risk difference.")

    def describe(self) -> Iterator[str]:
        for name, text in self:
            if text:
                yield f"Estimand{'' if name == 'statement' else ', ' + name.replace('_', ' ')}: {text}"


EstimandOrText = Annotated[
    Estimand | None,
    BeforeValidator(
        lambda given: {"statement": given} if isinstance(given, str) else given,
        json_schema_input_type=Estimand | str | None,
    ),
    Neutral(),
]
