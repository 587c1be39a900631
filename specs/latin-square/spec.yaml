# PASS. A simulated 9 x 9 Latin square, judged under three priors.
# To see the priors before the run: prespec report spec.yaml --data field=design.csv
prespec: 1
name: latin-square
question: Beyond a straight line in the dose, do rows, columns and doses explain most of the variance in yield?
seed: 1

datasets:
  field:
    path: plots.csv
    sha256: 3ec8df1abfa76b695e6fad81f89e9a013276b883648768da09f7b009d723d006
    key: [row, col]
    columns:
      row: design
      col: design
      dose: {role: treatment, type: integer}
      yield: {role: outcome, range: [0, 15]}   # t/ha

priors:   # as in makemyprior's Latin square example (Hem, Fuglstad and Riebler, 2024)
  one_tree:   # shrinks towards noise, and needs no idea of the scale
    tree: doses = (rough, smooth); design = (row, col, doses); total = (design, eps)
    weights:
      doses: {prior: pc1, median: 0.75}
      design: {prior: dirichlet}
      total: {prior: pc0, median: 0.25}
    variances:
      total: {prior: jeffreys}
  noise_apart:   # each of two variances exceeds 0.2 with probability 0.05
    tree: doses = (rough, smooth); design = (row, col, doses); (eps)
    weights:
      doses: {prior: pc1, median: 0.75}
      design: {prior: dirichlet}
    variances:
      design: {prior: pc, sd_above: 0.4472, probability: 0.05}
      eps: {prior: pc, sd_above: 0.4472, probability: 0.05}
  all_apart:   # each of five exceeds 0.1 with probability 0.05
    tree: (row); (col); (rough); (smooth); (eps)
    variances:
      row: {prior: pc, sd_above: 0.3162, probability: 0.05}
      col: {prior: pc, sd_above: 0.3162, probability: 0.05}
      rough: {prior: pc, sd_above: 0.3162, probability: 0.05}
      smooth: {prior: pc, sd_above: 0.3162, probability: 0.05}
      eps: {prior: pc, sd_above: 0.3162, probability: 0.05}

analyses:   # one model: the dose has a slope, a smooth curve about it, and what that leaves
  joint:
    kind: variance
    formula: yield ~ dose
    components:
      row: {model: iid}
      col: {model: iid}
      rough: {model: iid, column: dose}
      smooth: {model: rw2, column: dose, linear_constraint: true}
    order: [row, col, rough, smooth]
    prior: one_tree
    probabilities:
      structured: share[eps] < 0.5
  partial:
    kind: variance
    formula: yield ~ dose
    components:
      row: {model: iid}
      col: {model: iid}
      rough: {model: iid, column: dose}
      smooth: {model: rw2, column: dose, linear_constraint: true}
    order: [row, col, rough, smooth]
    prior: noise_apart
    probabilities:
      structured: share[eps] < 0.5
  separate:
    kind: variance
    formula: yield ~ dose
    components:
      row: {model: iid}
      col: {model: iid}
      rough: {model: iid, column: dose}
      smooth: {model: rw2, column: dose, linear_constraint: true}
    order: [row, col, rough, smooth]
    prior: all_apart
    probabilities:
      structured: share[eps] < 0.5

decision:   # the conclusion must not hang on the prior
  pass_if:
    - joint.probability[structured] >= 0.95
    - partial.probability[structured] >= 0.95
    - separate.probability[structured] >= 0.95
