# @package _global_
# Popularity in which recent interactions count more. It needs times.
defaults:
  - override /optimizer: null

model:
  _target_: recsweep.models.trending.Trending
  name: trending
  task: ranking
  half_life: 7.0   # days

search:
  pruner: none

spaces:
  default:
    model.half_life: [0.25, 0.5, 1.0, 2.0, 4.0, 7.0, 14.0, 30.0, 90.0, 365.0]
