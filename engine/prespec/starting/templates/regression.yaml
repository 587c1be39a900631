# Several arms, adjusted for a baseline value.
question: Does the high dose raise the score more than placebo does?

datasets:
  trial:
    path: patients.csv   # sealed: it need not exist before the run
    key: [id]            # one row for each
    columns:             # any other column is not read
      id: id
      dose: {role: treatment, levels: [placebo, low, high]}   # the first is the reference
      before: covariate   # measured before treatment
      score: outcome

gates:   # judged on labels and counts: if one fails, no analysis starts
  followed_up: {kind: missing, at_most: 0.15}

analyses:
  primary: {kind: regression, formula: score ~ before + dose, compare: [dose], if_missing: drop}

decision:
  pass_if:
    - primary.contrast[dose=high vs placebo].low > 0   # the whole 95% interval

rehearsal:   # what `prespec rehearse` assumes; a run never reads it
  n: 55      # in each arm
  baseline: {before: 50, score: 50}
  sd: {before: 10, score: 10}
  correlation: 0.5
  effect: 5
