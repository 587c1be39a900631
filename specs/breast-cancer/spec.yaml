# Real data, credited in README.md. The panel is ranked on one half of the samples, and audited on the other.
prespec: 1
name: breast-cancer
question: Do ten measures of cell nuclei, chosen on other samples, separate malignant from benign masses?
seed: 1995

datasets:
  aspirates:
    path: sealed-half.csv
    sha256: ae262e1cde71420aaf57b4d32893345b550d52dd77ec94e7314d1df8b37c5388
    key: [measure, sample]
    columns:
      measure: feature
      sample: id
      diagnosis: {role: treatment, levels: [M, B]}   # malignant, benign
      value: {role: outcome, range: [0, null]}

panels:
  ranked: {path: panel.csv}   # all 30 measures, best first

gates:
  cohort: {kind: group_counts, expect: {M: 106, B: 179}}
  complete: {kind: missing, at_most: 0}

analyses:
  primary:
    kind: panel
    panel: ranked
    case: M
    reference: B
    size: 10
    min_detections_per_group: 100

decision:
  pass_if:
    - primary.auc.low >= 0.90   # the lower end of the 95% interval
    - primary.auc.p <= 0.01
    - primary.replications >= 8
