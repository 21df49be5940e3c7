# @package _global_
# Ranges of interaction weights. Each set joins a ranking model's search space of the same name.
# A weight is searched only if the data has what it needs: dates, counts or dislikes.
weights:
  default:
    model.half_life: [null, 7, 30, 90, 365]   # days; only under split=temporal
  wide:
    model.half_life: [null, 7, 30, 90, 365]
    model.count_weight: [0.0, 1.0]
    model.dislike_weight: [0.0, 0.3, 1.0]
