# @package _global_
# Settings shared by the four matrix factorisation models.
model:
  _target_: recsweep.models.mf.MatrixFactorisation
  k: 25
  lambda1: 0.003
  biases: true
  init_scale: 0.1

search:
  default_trials: 100

rates:
  sgd: {default: 0.005, range: "tag(log,interval(0.002,0.03))"}
  adam: {default: 0.003, range: "tag(log,interval(0.001,0.03))"}
  adamw: {default: 0.003, range: "tag(log,interval(0.001,0.03))"}
  adagrad: {default: 0.05, range: "tag(log,interval(0.01,0.3))"}

spaces:
  default:
    model.k: tag(log,int(interval(8,128)))
  wide:
    model.k: tag(log,int(interval(8,128)))
    model.lambda1: tag(log,interval(1e-3,0.3))
    model.init_scale: tag(log,interval(0.003,0.3))
    optimizer.lr: ${rates.${optimizer.name}.range}
