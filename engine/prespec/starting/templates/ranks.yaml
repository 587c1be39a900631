# Two arms, and a skewed or ordered outcome.
question: Does the treatment shorten the stay in hospital?

datasets:
  trial:
    path: patients.csv   # sealed: it need not exist before the run
    key: [id]            # one row for each
    columns:             # any other column is not read
      id: id
      arm: {role: treatment, levels: [control, active]}
      days: {role: outcome, range: [0, null]}

gates:   # judged on labels and counts: if one fails, no analysis starts
  enrolled: {kind: group_counts, at_least: {control: 55, active: 55}}
  followed_up: {kind: missing, at_most: 0.15}

analyses:
  primary: {kind: ranks, case: active, reference: control, if_missing: drop}

decision:
  pass_if:
    - primary.difference.high < 0   # the whole 95% interval of the shift

rehearsal:   # what `prespec rehearse` assumes; a run never reads it
  n: 70      # in each arm
  baseline: {days: 14}
  sd: {days: 4}
  effect: -2
