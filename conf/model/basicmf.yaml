# @package _global_
# Matrix factorisation with no biases and no graph.
defaults:
  - /family: mf
  - _self_

model:
  name: basicmf
  biases: false

rates:   # without biases, smaller learning rates stall for too long at the best rank-one model
  adam: {default: 0.01}
  adamw: {default: 0.01}
  adagrad: {default: 0.1}

spaces:
  default:
    model.lambda1: tag(log,interval(1e-3,0.3))
