# INCONCLUSIVE. A simulated cohort with a real effect, on an assay that measures one candidate in four.
# The coverage gates fail, so no analysis starts and the verdict says nothing about the panel.
prespec: 1
name: serum-inconclusive
question: Does the frozen panel separate cases from benign controls in serum?
seed: 2718

datasets:
  serum:
    path: abundance.csv   # sealed: it need not exist before the run
    sha256: 5f55006af87b11d7ba979f8e96913580e7de8c20b885e15c7cd3154f68434708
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
