# @package _global_
# Settings shared by FM and its linear baseline.
defaults:
  - weights
  - override /optimizer: adam

model:
  _target_: recsweep.models.fm.FactorisationMachine
  task: click
  attributes: false

optimizer:
  weight_decay: null   # null: 5e-5, and less for more than 100,000 interactions

rates:
  sgd: {default: 0.5, range: "tag(log,interval(0.05,2))"}
  adam: {default: 0.003, range: "tag(log,interval(0.001,0.03))"}
  adamw: {default: 0.003, range: "tag(log,interval(0.001,0.03))"}
  adagrad: {default: 0.05, range: "tag(log,interval(0.01,0.3))"}

spaces:
  default:
    optimizer.lr: ${rates.${optimizer.name}.range}
  wide:
    optimizer.lr: ${rates.${optimizer.name}.range}
    optimizer.weight_decay: tag(log,interval(1e-7,1e-3))
    optimizer.batch_size: [null, 1024, 4096, 8192]
