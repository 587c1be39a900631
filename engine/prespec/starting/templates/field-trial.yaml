# Treatments in randomised blocks.
question: Do the varieties differ in yield?

datasets:
  field:
    path: plots.csv         # sealed: it need not exist before the run
    key: [block, variety]   # one row for each
    columns:                # any other column is not read
      block: design
      variety: {role: treatment, levels: [A, B, C, D]}
      yield: {role: outcome, range: [0, 15]}   # a value outside fails a gate

gates:   # judged on labels and counts: if one fails, no analysis starts
  sown: {kind: group_counts, expect: {A: 6, B: 6, C: 6, D: 6}}
  harvested: {kind: missing, at_most: 0.15}

analyses:
  fit: {kind: anova, formula: yield ~ block + variety}   # variety is tested after block

decision:
  pass_if:
    - fit.f[variety].p <= 0.05

rehearsal:   # what `prespec rehearse` assumes; a run never reads it
  crossed: {block: 6, variety: [A, B, C, D]}
  baseline: {yield: 6}
  sd: {yield: 0.4, block: 0.5}
  effect: 0.9   # between the best variety and the worst
