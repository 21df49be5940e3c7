# @package _global_
# A Bayesian factorisation machine for ratings, fitted by Gibbs sampling.
defaults:
  - override /optimizer: null

model:
  _target_: recsweep.models.bfm.BayesianFactorisationMachine
  name: bfm
  embed_dim: 12
  samples: 300
  burn_in: 10
  implicit: true
  attributes: false
  init_scale: 0.05
  max_rank: 64

search:
  default_trials: 5

spaces:
  default:
    model.embed_dim: [4, 8, 12, 16, 24]
  wide:
    model.embed_dim: tag(log,int(interval(4,24)))
    model.init_scale: tag(log,interval(0.02,0.3))
    model.samples: tag(log,int(interval(50,400)))
