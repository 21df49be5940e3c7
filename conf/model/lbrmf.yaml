# @package _global_
# A stand-in for LBRMF, which needs side information. Here the graph is the cosine similarity of the items' ratings.
defaults:
  - /family: mf
  - _self_

model:
  name: lbrmf
  graph: cosine
  lambda2: 0.001
  lambda3: 0.01
  neighbours: 32

spaces:
  default:
    model.lambda1: tag(log,interval(1e-3,0.3))
  wide:
    model.lambda2: tag(log,interval(1e-5,1e-1))
    model.lambda3: tag(log,interval(1e-4,1))
    model.neighbours: tag(log,int(interval(4,64)))
