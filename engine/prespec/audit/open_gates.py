"""Judge the gates of open datasets before the lock: frozen data that fail one can never pass."""

from prespec.errors import Diagnostic, SpecError
from prespec.spec.loading import Draft
from prespec.tables.freezing import thaw_dataset


def refuse_doomed(draft: Draft) -> None:
    spec = draft.plan.spec
    if len(spec.sealed) == len(spec.datasets):
        return
    from prespec.audit.evaluating import prepare_all

    tables = {
        name: thaw_dataset(draft.inputs[f"datasets.{name}"], dataset)
        for name, dataset in spec.datasets.items()
        if not dataset.sealed
    }
    views = {name: prepared.view for name, prepared in prepare_all(draft.plan, tables).items()}
    found = []
    for name, gate in draft.plan.gates.items():
        if (
            views.keys() >= set(gate.datasets)
            and not (result := gate.judge(gate.view(views), draft.plan.panels)).passed
        ):
            message = f"the open dataset `{gate.dataset}` fails the gate `{name}`: {result.summary or gate.describe()}"
            section = "populations" if gate.dataset in spec.populations else "datasets"
            place = ("gates", name) if name in spec.gates else (section, gate.dataset)
            help = "it would be frozen as it is, so the verdict could only be INCONCLUSIVE"
            found.append(draft.source.locate(Diagnostic("S301", message, place, help, at_key=True)))
    if found:
        raise SpecError(found)
