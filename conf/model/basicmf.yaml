# @package _global_
# Matrix factorisation with no biases and no graph.
defaults:
  - /family: mf
  - _self_

model:
  name: basicmf
  biases: false

spaces:
  default:
    model.lambda1: tag(log,interval(1e-3,0.3))
