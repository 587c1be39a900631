# A marker, against the true diagnosis.
question: Does the marker tell who has the disease?

datasets:
  cohort:
    path: patients.csv   # sealed: it need not exist before the run
    key: [id]            # one row for each
    columns:             # any other column is not read
      id: id
      diagnosis: {role: treatment, levels: [healthy, diseased]}   # the labels being compared
      marker: outcome

gates:   # judged on labels and counts: if one fails, no analysis starts
  enrolled: {kind: group_counts, at_least: {healthy: 60, diseased: 60}}
  measured: {kind: missing, at_most: 0.15}

analyses:
  primary:
    kind: diagnostic
    truth: diagnosis
    case: diseased
    reference: healthy
    marker: marker
    direction: higher   # higher values speak for a case
    if_missing: drop

decision:
  pass_if:
    - primary.auc.low > 0.70   # the whole 95% interval of the AUROC

rehearsal:   # what `prespec rehearse` assumes; a run never reads it
  n: 80      # in each class
  effect: 0.81
