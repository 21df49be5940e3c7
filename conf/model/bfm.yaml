# @package _global_
# A Bayesian factorisation machine for ratings, fitted by Gibbs sampling.
defaults:
  - override /optimizer: null

model:
  _target_: recsweep.models.fm.BayesianFactorisationMachine
  name: bfm
  embed_dim: 16
  samples: 200
  burn_in: 10
  implicit: rated     # none, rated, or liked: likes and dislikes apart
  attributes: false
  init_scale: 0.1
  max_rank: 64

search:
  default_trials: 6

spaces:
  default:
    model.embed_dim: choice(4,8,12,16,24,32)
  wide:
    model.embed_dim: tag(log,int(interval(4,32)))
    model.init_scale: tag(log,interval(0.02,0.3))
    model.implicit: choice(rated,liked)
