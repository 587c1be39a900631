# Two arms, measured at several visits.
question: Is the score higher on treatment at the last visit?

datasets:
  trial:
    path: visits.csv     # sealed: it need not exist before the run
    key: [id, visit]     # one row for each
    columns:             # any other column is not read
      id: id
      arm: {role: treatment, levels: [control, active]}
      visit: {role: design, levels: [week4, week8, week12]}
      score: outcome

gates:   # judged on labels and counts: if one fails, no analysis starts
  followed_up: {kind: missing, at_most: 0.2}

analyses:
  primary:
    kind: mixed
    formula: score ~ arm * visit + (1 | id)   # a patient's visits are equally correlated
    contrasts:
      last: {case: active, at: {visit: week12}}
    if_missing: drop

decision:
  pass_if:
    - primary.contrast[last].low > 0   # the whole 95% interval

rehearsal:   # what `prespec rehearse` assumes; a run never reads it
  n: 55      # in each arm
  crossed: {visit: [week4, week8, week12]}
  baseline: {score: 50}
  sd: {score: 6, id: 6}   # within a patient, and between patients
  effect: 5
