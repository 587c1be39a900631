# Confirmation: freeze the panel that rank.yaml proposed, and audit it once on a sealed cohort.
prespec: 1
name: ranked-panel
question: Does the ranked panel separate cases from controls in a new cohort?
seed: 1

datasets:
  cohort:
    path: cohort.csv
    sha256: f453f5f2c475f406a6de6785f7281f7cd8b8ee1c364880dc5f63aad4f59341b1
    key: [feature, sample]
    columns:
      feature: feature
      sample: id
      group: {role: treatment, levels: [case, control]}
      abundance: outcome

panels:
  candidates: {path: ranked/rank.candidates.csv}
  top: {path: ranked/rank.panel.csv}

gates:
  samples: {kind: group_counts, expect: {case: 30, control: 30}}
  covered: {kind: coverage, panel: top, at_least: 10}

analyses:
  primary: {kind: panel, panel: top, candidates: candidates, case: case, reference: control, size: 8}

decision:
  pass_if:
    - primary.auc.low >= 0.70
    - primary.replications >= 3
