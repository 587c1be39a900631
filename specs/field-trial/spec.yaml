# PASS. A simulated trial in randomised blocks, with one plot lost.
prespec: 1
name: field-trial
question: Do the four barley varieties differ in yield?
seed: 1

documents:
  protocol: protocol.md   # frozen with the spec

datasets:
  field:
    path: plots.csv
    sha256: 979924381aff52e08a33831f9640df0ea21da13f9045668e3acc2a636ee08bec
    key: [block, plot]
    columns:
      block: design
      plot: design
      variety: {role: treatment, levels: [A, B, C, D]}
      yield: {role: outcome, range: [0, 15]}   # t/ha; a value outside fails the integrity gate

gates:
  sown: {kind: group_counts, expect: {A: 6, B: 6, C: 6, D: 6}}
  harvested: {kind: missing, at_most: 0.10}

analyses:
  fit:
    kind: anova
    formula: yield ~ block + variety   # sequential: variety is tested after block

decision:
  pass_if:
    - fit.f[variety].p <= 0.05
