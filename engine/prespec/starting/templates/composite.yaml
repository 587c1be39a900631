# An index built from several measures, against a target.
question: Does the index follow the plants' vigour?

datasets:
  plants:
    path: measures.csv   # sealed: it need not exist before the run
    key: [plant, week]   # one row for each
    columns:             # any other column is not read
      plant: id
      week: {role: design, type: integer}
      vigour: outcome
    column_sets:
      leaf: {role: outcome, columns: [greenness, area]}
      soil: {role: outcome, columns: [redox, iron]}

analyses:
  index:
    kind: composite
    scaling: pnorm
    domains:   # each one's score rises with its anchor
      leaf: {columns: leaf, anchor: greenness, weight: 0.6}
      soil: {columns: soil, anchor: redox, weight: 0.4}
  accuracy:
    kind: agreement
    score: index.composite
    target: plants.vigour
    cluster: [plant]   # a plant's rows are not independent

decision:
  pass_if:
    - accuracy.pearson_r.low >= 0.50   # the whole 95% interval

rehearsal:   # what `prespec rehearse` assumes; a run never reads it
  n: 20      # plants
  crossed: {week: 5}
  effect: 0.7
