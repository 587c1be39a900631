# Twelve simulated plants, each measured for 15 weeks (scripts/simulate_trajectories.py).
# The index follows the target closely but on another scale, so it is associated with it and does not agree: FAIL.
prespec: 1
name: resilience-index
question: Can the index stand in for the plants' vigour?
seed: 1

datasets:
  plants:
    path: measures.csv
    sha256: d9586a7444cb7d265208b7f9e0850345d20e0f9c0ff69d930fe804720e565d60
    key: [plant, week]
    columns:
      plant: id
      week: {role: design, type: integer}
    column_sets:
      leaf: {role: outcome, columns: [greenness, yield_of_light]}
      soil: {role: outcome, columns: [redox, iron]}
  assessed:  # another file, in another row order
    path: vigour.csv
    sha256: 9d35683c6dae89302bee07ab0cf58b7fe5cb21004597ab94a3486bec726f2103
    key: [plant, week]
    columns:
      plant: id
      week: {role: design, type: integer}
      vigour: outcome

analyses:
  index:
    kind: composite
    dataset: plants
    scaling: pnorm
    domains:
      leaf: {columns: leaf, anchor: greenness, weight: 0.6}
      soil: {columns: soil, anchor: redox, weight: 0.4}
  accuracy:
    kind: agreement
    score: index.composite
    target: assessed.vigour
    cluster: [plant]  # 180 rows, but only 12 independent plants
    order: week

decision:
  pass_if:
    - accuracy.pearson_r.p <= 0.05  # association
    - accuracy.lins_ccc.low >= 0.70  # agreement
