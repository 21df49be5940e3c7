# @package _global_
# Settings shared by iALS, EASE and the spectral filter.
defaults:
  - weights
  - override /optimizer: null

model:
  task: ranking
  dislike_weight: 0.3
  count_weight: 1.0
  half_life: null
