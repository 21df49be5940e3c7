# @package _global_
# What iALS, EASE and the spectral filter share.
defaults:
  - weights
  - override /optimizer: null

model:
  task: ranking
  dislike_weight: 0.3
  count_weight: 1.0
  half_life: null
