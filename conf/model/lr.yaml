# @package _global_
# Logistic or linear regression: the factorisation machine without its pairwise terms.
defaults:
  - /family: fm
  - _self_

model:
  name: lr

search:
  default_trials: 15

rates:
  adam: {default: 0.01}
  adamw: {default: 0.01}
  adagrad: {default: 0.1}
