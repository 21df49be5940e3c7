# @package _global_
# A spectral filter on the graph of users and items.
defaults:
  - /family: ranking
  - _self_

model:
  _target_: recsweep.models.spectral.Spectral
  name: spectral
  beta: 0.4
  c2: 0.0
  c3: 0.0
  alpha: 0.2
  rank: 512
  svd_rank: 512

search:
  default_trials: 60

spaces:
  default:
    model.beta: interval(0,0.6)
    model.c2: interval(-2,1)
    model.c3: interval(-1,1.5)
    model.alpha: tag(log,interval(0.01,1))
    model.rank: tag(log,int(interval(8,512)))
