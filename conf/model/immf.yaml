# @package _global_
# Matrix factorisation with an adaptive graph of items liked by the same and by similar users.
defaults:
  - /family: mf
  - _self_

model:
  name: immf
  graph: likes
  lambda2: 0.001
  lambda3: 0.1
  theta: 1.0
  neighbours: 32

spaces:
  default:
    model.lambda2: tag(log,interval(1e-5,1e-1))
    model.lambda3: tag(log,interval(1e-4,1))
    model.theta: tag(log,interval(1e-5,30))
  wide:
    model.lambda2: tag(log,interval(1e-5,1e-1))
    model.lambda3: tag(log,interval(1e-4,1))
    model.theta: tag(log,interval(1e-5,30))
    model.neighbours: tag(log,int(interval(4,64)))
