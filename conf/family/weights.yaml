# @package _global_
# The weights that join a ranking model's space of the same name, each where the data has what it weighs.
weights:
  default:
    model.half_life: [null, 7, 30, 90, 365]   # days; only under split=temporal
  wide:
    model.half_life: [null, 7, 30, 90, 365]
    model.count_weight: [0.0, 1.0]
    model.dislike_weight: [0.0, 0.3, 1.0]
