# @package _global_
# Recommends the items that each user has already interacted with. It needs data.seen=keep.
defaults:
  - /family: ranking
  - _self_

model:
  _target_: recsweep.models.history.OwnHistory
  name: history
  dislike_weight: 0.0
