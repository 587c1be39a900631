# A frozen panel of features, audited on a new cohort.
question: Does the frozen panel separate cases from controls?

datasets:
  cohort:
    path: abundance.csv      # sealed: it need not exist before the run
    key: [feature, sample]   # one row for each
    columns:                 # any other column is not read
      feature: feature
      sample: id
      group: {role: treatment, levels: [control, case]}
      abundance: outcome

panels:   # copied into the lock
  frozen: {path: panel.csv}   # put your own features there, best first

gates:   # judged on labels and counts: if one fails, no analysis starts
  samples: {kind: group_counts, expect: {control: 30, case: 30}}
  covered: {kind: coverage, panel: frozen, at_least: 5}

analyses:
  primary: {kind: panel, panel: frozen, case: case, reference: control, size: 5}   # the first five that are detected

decision:
  pass_if:
    - primary.auc >= 0.70
    - primary.auc.p <= 0.05

rehearsal:   # what `prespec rehearse` assumes; a run never reads it
  effect: 0.5   # standard deviations, for each feature
