# Discovery: rank candidates on open evidence. With no decision, it is explored and never locked.
# The data are simulated: prespec simulate . --features 150 --share 0.1 --cohort 30 --seed 2027
# `prespec explore rank.yaml --out ranked` wrote the two tables that spec.yaml freezes.
prespec: 1
name: rank-candidates
question: Which tissue signals are most likely to show in blood?
seed: 1

datasets:
  effects:
    path: effects.csv
    access: open
    columns: {feature: feature, cohort: design, modality: design, contrast: design, estimate: outcome, std_error: covariate}
  detection:
    path: detection.csv
    access: open
    columns: {feature: feature, cohort: design, detected: {role: outcome, type: boolean}}
  truth:  # only a simulation has one
    path: truth.csv
    access: open
    columns: {feature: feature, truth: {role: outcome, type: boolean}}

analyses:
  rank:
    kind: ranking
    effects: effects
    detection: detection
    truth: truth
    contrast_pairs: {tumor_vs_normal: early_vs_reference}  # lets blood be compared with tissue
    top_k: 15
    leave_one_cohort_out: true
    comparators: true
