# Two arms, where the new one need only be nearly as good.
question: Is the short course at most 10 points worse than the standard one?

datasets:
  trial:
    path: patients.csv   # sealed: it need not exist before the run
    key: [id]            # one row for each
    columns:             # any other column is not read
      id: id
      arm: {role: treatment, levels: [standard, short]}
      cured: {role: outcome, type: boolean}

gates:   # judged on labels and counts: if one fails, no analysis starts
  enrolled: {kind: group_counts, at_least: {standard: 250, short: 250}}
  followed_up: {kind: missing, at_most: 0.15}

analyses:
  primary: {kind: proportions, case: short, reference: standard, if_missing: drop}

decision:   # an interval that spans the margin is INCONCLUSIVE
  pass_if:
    - primary.difference.low > -0.10
  fail_if:
    - primary.difference.high < -0.10
  secondary:   # judged only after PASS
    superior:
      - primary.difference.low > 0

rehearsal:   # what `prespec rehearse` assumes; a run never reads it
  n: 280     # in each arm
  baseline: {cured: 0.8}
  effect: 0  # the courses are equally good
