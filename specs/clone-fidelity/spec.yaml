# PASS. A simulated trial at four sites, with two plots lost.
prespec: 1
name: clone-fidelity
question: Would a model developed on a conditional clone of this trial meet its site, block and variety effects?
seed: 1

datasets:
  trial:
    path: plots.csv
    sha256: a3eb8d3d843322a3bda8de9c8ef3df6093d4e0b63d0809a9371c6ee97a8b6cb1
    key: [site, block, plot]
    columns:
      site: {role: design, class: environment}
      block: {role: design, class: block}
      plot: {role: design, class: coordinate}
      variety: {role: treatment, levels: [A, B, C, D, E, F]}
      yield: {role: outcome, range: [0, 15]}   # t/ha

analyses:
  fidelity:
    kind: clone_fidelity
    formula: yield ~ site / block + variety
    ladder: hierarchy   # the report also shows what the levels ladder would lose

decision:
  pass_if:
    - fidelity.strict   # includes allocation, missing_cells, blocking and treatment
