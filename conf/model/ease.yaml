# @package _global_
# EASE: item-to-item weights in closed form.
defaults:
  - /family: ranking
  - _self_

model:
  _target_: recsweep.models.ease.Ease
  name: ease
  penalty: 300.0

search:
  default_trials: 15

spaces:
  default:
    model.penalty: tag(log,interval(1,10000))
