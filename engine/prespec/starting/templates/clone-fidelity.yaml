# Whether a synthetic clone keeps a trial's structure.
question: Would a model developed on a clone of this trial meet its block and variety effects?

datasets:
  field:
    path: plots.csv         # sealed: it need not exist before the run
    key: [block, variety]   # one row for each
    columns:                # any other column is not read
      block: design
      variety: {role: treatment, levels: [A, B, C, D]}
      yield: outcome

analyses:
  fidelity: {kind: clone_fidelity, formula: yield ~ block + variety}

decision:
  pass_if:
    - fidelity.strict   # allocation, missing cells, blocking and treatment
