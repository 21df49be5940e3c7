# @package _global_
# The IMMF paper's protocol, which figures 4-7 share.
# docs/reproduction.md says which settings the paper states, and which this project chose.
defaults:
  - override /split: kfold

model:
  biases: false
  lambda3: null

optimizer:
  epochs: 40
  patience: null

split:
  shuffle: null   # ML-100K's official folds, and random folds of any other data

search:
  sampler: grid
  repeats: 3
  checkpoints: [0.5, 2]   # also judge the claims at half and twice the epochs

lists: false

what_if:
  name: IMMF with biases
  settings: {model.biases: true}
