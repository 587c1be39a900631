# PASS. A re-analysis of Yates's oats (1935), credited in README.md. The result has long been known.
prespec: 1
name: oats
question: In a re-analysis of Yates's split-plot trial, does nitrogen raise the yield of oats?
seed: 1935
post_hoc: A re-analysis of a trial whose result was published in 1935.

datasets:
  field:
    path: plots.csv
    sha256: de612118f94f8b6f224b87e1e43ec81fbe15cacf4f24673783feaedd35548ba3
    key: [block, variety, nitrogen]
    columns:
      block: design
      variety: {role: treatment, levels: [Golden.rain, Marvellous, Victory]}   # on whole plots
      nitrogen: {role: treatment, levels: [0.0cwt, 0.2cwt, 0.4cwt, 0.6cwt]}    # on sub-plots, per acre
      yield: {role: outcome, range: [0, null]}                                 # quarter-pounds per sub-plot

gates:
  complete: {kind: missing, at_most: 0}

analyses:
  fit:
    kind: mixed
    formula: yield ~ variety * nitrogen + (1 | block / variety)   # a whole plot is a variety within a block
    if_missing: drop
    compare: [nitrogen]
    means: [variety]

decision:
  pass_if:
    - fit.f[nitrogen].p <= 0.05
    - fit.contrast[nitrogen=0.6cwt vs 0.0cwt].low > 0
