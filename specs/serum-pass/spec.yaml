# PASS. A simulated cohort in which each panel gene moves 0.6 standard deviations in cases.
# To try the spec without the sealed data: prespec explore spec.yaml --data serum=stand-in.csv
prespec: 1
name: serum-pass
question: Does the frozen panel separate cases from benign controls in serum?
seed: 2718

datasets:
  serum:
    path: abundance.csv   # sealed: it need not exist before the run
    sha256: 925a9f65baed51fc339bc19c6123040a841944b3f5d2cd56edf46339fe6a1610
    key: [gene, sample]   # one row per measured value
    columns:
      gene: feature
      sample: id
      group: {role: treatment, levels: [case, benign, healthy], exclude: [pooled]}
      log2_abundance: outcome

panels:   # copied into the lock
  candidates: {path: candidates.csv}
  top20: {path: panel.csv}

gates:   # judged on labels and counts, before any analysis
  cohort: {kind: group_counts, expect: {case: 20, benign: 20, healthy: 20}}
  broad_coverage: {kind: coverage, panel: candidates, at_least: 40}
  top10_coverage: {kind: coverage, panel: top20, first: 10, at_least: 5}

analyses:
  primary:
    kind: panel
    panel: top20
    candidates: candidates
    case: case
    reference: benign
    size: 10   # the first ten genes that are detected often enough
    min_detections_per_group: 14

decision:
  pass_if:
    - primary.auc >= 0.70
    - primary.auc.p <= 0.05
    - primary.replications >= 2
