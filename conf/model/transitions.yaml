# @package _global_
# Counts of what comes soon after each item in users' histories.
defaults:
  - override /optimizer: null

model:
  _target_: recsweep.models.transitions.Transitions
  name: transitions
  task: ranking
  decay: 1.0
  backward: 0.2
  source_power: 0.5
  target_power: 0.2
  sharpness: 0.8
  recency: 1.0
  neighbours: 300

search:
  default_trials: 60

spaces:
  default:
    model.decay: interval(0,2.0)
    model.backward: interval(0,1.0)
    model.source_power: interval(0,1.0)
    model.target_power: interval(-0.2,0.6)
    model.sharpness: interval(0.5,1.5)
    model.recency: interval(0,3.0)
