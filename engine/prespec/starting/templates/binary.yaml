# Two arms, and a yes-or-no outcome.
question: Does the treatment cure more patients?

datasets:
  trial:
    path: patients.csv   # sealed: it need not exist before the run
    key: [id]            # one row for each
    columns:             # any other column is not read
      id: id
      arm: {role: treatment, levels: [control, active]}
      cured: {role: outcome, type: boolean}   # yes or no, 1 or 0; for other words, `true_if` and `false_if`

gates:   # judged on labels and counts: if one fails, no analysis starts
  enrolled: {kind: group_counts, at_least: {control: 150, active: 150}}
  followed_up: {kind: missing, at_most: 0.15}

analyses:
  primary:
    kind: proportions
    case: active
    reference: control
    if_missing: drop   # or `false`, to count them as not cured

decision:
  pass_if:
    - primary.difference.low > 0   # the whole 95% interval of the risk difference

rehearsal:   # what `prespec rehearse` assumes; a run never reads it
  n: 180     # in each arm
  baseline: {cured: 0.5}
  effect: 0.15
