# Two arms, and the time to an event.
question: Does the treatment prolong survival?

datasets:
  trial:
    path: patients.csv   # sealed: it need not exist before the run
    key: [id]            # one row for each
    columns:             # any other column is not read
      id: id
      arm: {role: treatment, levels: [control, active]}
      months: {role: outcome, range: [0, null]}   # to the event, or to the end of follow-up
      died: {role: outcome, type: boolean}        # no means censored

gates:   # judged on labels and counts: if one fails, no analysis starts
  enrolled: {kind: group_counts, at_least: {control: 120, active: 120}}
  followed_up: {kind: missing, column: months, at_most: 0.15}

analyses:
  primary: {kind: survival, time: months, event: died, case: active, reference: control, if_missing: drop}

decision:
  pass_if:
    - primary.hazard_ratio.high < 1   # the whole 95% interval of active over control

rehearsal:   # what `prespec rehearse` assumes; a run never reads it
  n: 150     # in each arm
  baseline: {months: 18, died: 0.7}   # among controls: the median, and the share whose event is seen
  effect: 0.65
