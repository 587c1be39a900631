# PASS. A re-analysis of a published trial, credited in README.md. Its result was known before this rule.
prespec: 1
name: indomethacin
question: Re-analysis of Elmunzer et al. (2012). Does rectal indomethacin lower the risk of pancreatitis after ERCP?
seed: 2012
post_hoc: A re-analysis of a trial whose result was published in 2012.

datasets:
  trial:
    path: patients.csv
    sha256: 42c523876b2d46b043a6f569db95a9183ed8e5100c12e93b22d028252ad91357
    key: [id]
    columns:
      id: id
      rx: {role: treatment, levels: [0_placebo, 1_indomethacin]}
      outcome: {role: outcome, true_if: [1_yes], false_if: [0_no]}   # pancreatitis

gates:
  randomised: {kind: group_counts, expect: {1_indomethacin: 295, 0_placebo: 307}}
  followed_up: {kind: missing, at_most: 0}

analyses:
  primary:
    kind: proportions
    case: 1_indomethacin
    reference: 0_placebo
    if_missing: drop

decision:
  pass_if:
    - primary.fisher.p <= 0.05   # two-sided, so the next rule gives the direction
    - primary.difference < 0
