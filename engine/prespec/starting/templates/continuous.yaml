# Two arms, and a measured outcome.
question: Does the treatment lower blood pressure?

datasets:
  trial:
    path: patients.csv   # sealed: it need not exist before the run
    key: [id]            # one row for each
    columns:             # any other column is not read
      id: id
      arm: {role: treatment, levels: [control, active]}
      pressure: {role: outcome, range: [50, 300]}   # a value outside fails a gate

gates:   # judged on labels and counts: if one fails, no analysis starts
  enrolled: {kind: group_counts, at_least: {control: 50, active: 50}}
  followed_up: {kind: missing, at_most: 0.15}

analyses:
  primary: {kind: means, case: active, reference: control, if_missing: drop}

decision:
  pass_if:
    - primary.difference.high < 0   # the whole 95% interval of active minus control

rehearsal:   # what `prespec rehearse` assumes; a run never reads it
  n: 64      # in each arm
  baseline: {pressure: 140}
  sd: {pressure: 15}
  effect: -8
