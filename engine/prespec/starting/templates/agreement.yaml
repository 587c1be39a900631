# A score that should stand in for a reference measurement.
question: Can the device stand in for the laboratory?

datasets:
  pairs:
    path: readings.csv      # sealed: it need not exist before the run
    key: [subject, visit]   # one row for each
    columns:                # any other column is not read
      subject: id
      visit: design
      device: outcome
      laboratory: outcome

analyses:
  primary:
    kind: agreement
    score: pairs.device
    target: pairs.laboratory
    cluster: [subject]   # a subject's rows are not independent

decision:
  pass_if:
    - primary.lins_ccc.low >= 0.80   # closeness to the 1:1 line, by the whole 95% interval

rehearsal:   # what `prespec rehearse` assumes; a run never reads it
  n: 60      # subjects
  crossed: {visit: 3}
  effect: 0.88
