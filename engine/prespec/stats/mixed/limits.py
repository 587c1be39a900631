"""The limit on a mixed model that a spec alone can break. Imports nothing numerical."""

from collections.abc import Iterable

from prespec.errors import UsageError

MOST_PARAMETERS = 60


def check_parameters(widths: Iterable[int]) -> None:
    """From each random term's number of effects."""
    if sum(width * (width + 1) // 2 for width in widths) > MOST_PARAMETERS:
        message = f"the model has more than {MOST_PARAMETERS} variances and covariances"
        raise UsageError(message, "fit fewer slopes; for a factor, `(1 | group / factor)` needs only two")
