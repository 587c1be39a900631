# Where the variance lies, under a prior that is fixed beforehand.
question: Do the genotypes explain more than a fifth of the variance in yield?

datasets:
  field:
    path: plots.csv          # sealed: it need not exist before the run
    key: [block, genotype]   # one row for each
    columns:                 # any other column is not read
      block: design
      genotype: treatment
      yield: outcome

priors:   # `prespec report` draws it
  cautious:
    tree: design = (block, genotype); total = (design, eps)
    weights:
      design: {prior: dirichlet}          # no view on how these two share
      total: {prior: pc0, median: 0.25}   # shrinks towards noise
    variances:
      total: {prior: jeffreys}            # needs no idea of the scale

analyses:
  fit:
    kind: variance
    formula: yield ~ 1
    components:
      block: {model: iid}
      genotype: {model: iid}
    prior: cautious
    probabilities:
      heritable: share[genotype] > 0.2

decision:
  pass_if:
    - fit.probability[heritable] >= 0.95
