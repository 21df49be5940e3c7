# @package _global_
# Each user's own items again. It needs data.seen=keep.
defaults:
  - /family: ranking
  - _self_

model:
  _target_: recsweep.models.history.OwnHistory
  name: history
  dislike_weight: 0.0
