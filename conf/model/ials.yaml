# @package _global_
# Implicit alternating least squares.
defaults:
  - /family: ranking
  - _self_

model:
  _target_: recsweep.models.ials.ImplicitAls
  name: ials
  k: 32
  penalty: 0.01
  unseen_weight: 0.1

optimizer:   # iALS has no optimizer: this section sets only the epochs and early stopping
  epochs: 12
  patience: 2

search:
  default_trials: 40

spaces:
  default:
    model.k: tag(log,int(interval(8,256)))
    model.penalty: tag(log,interval(3e-4,0.1))
    model.unseen_weight: tag(log,interval(0.01,3))
  wide:
    model.k: tag(log,int(interval(16,512)))
    model.penalty: tag(log,interval(3e-4,0.1))
    model.unseen_weight: tag(log,interval(0.003,3))
