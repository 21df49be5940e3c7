# @package _global_
# The FM post's configuration on a random 80/10/10 split, over five seeds.
defaults:
  - override /model: fm

model:
  embed_dim: 10

optimizer:
  lr: 0.003
  batch_size: 2048
  weight_decay: 1e-6

split:
  folds: 1
  validation: 0.1
  test: 0.1
  refit: false

search:
  space: {}

lists: false

seeds: [0, 1, 2, 3, 4]

published:   # on ML-100K
  about: >-
    The FM post is a blog post on factorisation machines (FM), with one result: how well an FM with 10 factors tells
    ML-100K's liked ratings from the rest.
  validation: {auc: 0.77954}
  test: {auc: 0.78550}
  tolerance: 0.01
