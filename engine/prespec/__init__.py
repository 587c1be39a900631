"""Write down an analysis and its decision rule, lock it, and run it exactly once.

Each command of the command line is a function of the same name here.
"""

from typing import TYPE_CHECKING

from prespec.lazy import on_demand
from prespec.version import VERSION

if TYPE_CHECKING:
    from prespec import stats
    from prespec.audit.abandoning import abandon
    from prespec.audit.attesting import statement
    from prespec.audit.checking import check
    from prespec.audit.demonstration import demo
    from prespec.audit.exploring import explore
    from prespec.audit.locking import lock
    from prespec.audit.overview import status
    from prespec.audit.running import run
    from prespec.audit.stamping import timestamp
    from prespec.audit.validating import validate
    from prespec.audit.verifying import VerificationError, verify
    from prespec.custody.clone_recipe import CloneRecipe
    from prespec.custody.cloning import clone
    from prespec.custody.sealing import seal
    from prespec.custody.simulating import simulate
    from prespec.errors import ChangedError, DataError, PrespecError, RefusedError, SpecError, StorageError, UsageError
    from prespec.records.results import Result
    from prespec.rehearsal.rehearsing import rehearse
    from prespec.reporting.reports import report
    from prespec.reviewing.pull_request import review
    from prespec.spec.differing import diff
    from prespec.starting.initialising import init

_HOMES = {
    "ChangedError": "errors",
    "CloneRecipe": "custody.clone_recipe",
    "DataError": "errors",
    "PrespecError": "errors",
    "RefusedError": "errors",
    "Result": "records.results",
    "SpecError": "errors",
    "StorageError": "errors",
    "UsageError": "errors",
    "VerificationError": "audit.verifying",
    "abandon": "audit.abandoning",
    "check": "audit.checking",
    "clone": "custody.cloning",
    "diff": "spec.differing",
    "demo": "audit.demonstration",
    "explore": "audit.exploring",
    "init": "starting.initialising",
    "lock": "audit.locking",
    "rehearse": "rehearsal.rehearsing",
    "report": "reporting.reports",
    "review": "reviewing.pull_request",
    "run": "audit.running",
    "seal": "custody.sealing",
    "statement": "audit.attesting",
    "simulate": "custody.simulating",
    "stats": "",
    "status": "audit.overview",
    "timestamp": "audit.stamping",
    "validate": "audit.validating",
    "verify": "audit.verifying",
}
__all__ = [
    "ChangedError",
    "CloneRecipe",
    "DataError",
    "PrespecError",
    "RefusedError",
    "Result",
    "SpecError",
    "StorageError",
    "UsageError",
    "VerificationError",
    "abandon",
    "check",
    "clone",
    "demo",
    "diff",
    "explore",
    "init",
    "lock",
    "rehearse",
    "report",
    "review",
    "run",
    "seal",
    "simulate",
    "statement",
    "stats",
    "status",
    "timestamp",
    "validate",
    "verify",
]
__getattr__ = on_demand(__name__, _HOMES)
__version__ = VERSION
