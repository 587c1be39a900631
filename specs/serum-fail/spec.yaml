# FAIL. A simulated cohort with no effect: the gates pass, and the analysis misses the rule.
prespec: 1
name: serum-fail
question: Does the frozen panel separate cases from benign controls in serum?
seed: 2718

datasets:
  serum:
    path: abundance.csv   # sealed: it need not exist before the run
    sha256: a9cb9660fa77d9d916ea2347cb4c4f7855d45cd648e1fb3b8b78b7b12ad67d91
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
