"""The gate kinds that a spec can declare."""

from prespec.gates.base import Gate
from prespec.syntax.kinds import Kinds

GATES = Kinds[Gate](
    "gate",
    {
        "coverage": "prespec.gates.coverage:Coverage",
        "group_counts": "prespec.gates.group_counts:GroupCounts",
        "missing": "prespec.gates.missing:Missing",
    },
)
