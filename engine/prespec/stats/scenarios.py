"""The simulator's scenarios. Imports nothing numerical, so that the command line can list them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Scenario:
    """The defaults describe tissue signals that carry over into blood."""

    decoy_share: float = 0.08
    """Of the features, for each of the two kinds of decoy."""
    cohort_shift_sd: float = 0.12
    cohort_reversal: float = 0.0
    """The chance that a tissue cohort has every real effect the wrong way round."""
    blood_gain_sd: float = 0.08
    tissue_errors: tuple[float, float] = (0.28, 0.55)
    blood_errors: tuple[float, float] = (0.35, 0.62)
    protein_dropout: float = 0.08
    blood_dropout: float = 0.06
    detectability: tuple[float, float, float] = (1.6, -0.8, 1.2)
    """Added to the log-odds of detection of true features, tissue decoys and inflammation decoys."""
    inverse_share: float = 0.0
    """Of the true features, those that move one way in tissue and the other in blood."""
    partial_share: float = 0.0
    """Of the true features, those that do not tell tumour from inflammation."""


SCENARIOS = {
    "translation": Scenario(),
    "generic_signal": Scenario(decoy_share=0, blood_dropout=1),
    "heterogeneity": Scenario(
        cohort_shift_sd=0.35,
        cohort_reversal=0.18,
        blood_gain_sd=0.25,
        tissue_errors=(0.28, 0.72),
        blood_errors=(0.35, 0.78),
    ),
    "dropout": Scenario(protein_dropout=0.55, blood_dropout=0.35),
    "neutral_observability": Scenario(detectability=(0, 0, 0)),
    "anti_observability": Scenario(detectability=(-1.2, 0.8, 1.2)),
    "mixed_relation": Scenario(inverse_share=0.5),
    "partial_destination": Scenario(partial_share=0.5),
}
