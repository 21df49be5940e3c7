# Later entries override earlier ones. docs/configuration.md describes every setting.
defaults:
  - _self_
  - optimizer: sgd
  - data: ml100k
  - split: holdout
  - model: immf
  - sweeps: null

search:
  space: default      # an entry of the model's `spaces`, or a mapping of settings to ranges
  trials: null        # null: the whole grid, or else `default_trials`
  default_trials: 30
  timeout: null       # seconds
  sampler: tpe        # tpe, random or grid
  pruner: median      # median or none
  metric: null        # null: mae for ratings, auc for clicks, ndcg for ranking
  cutoff: 10          # the length of the lists that are scored
  parallel: 4
  repeats: 1
  checkpoints: []

seed: 0
workers: null         # null: every core
device: cpu
out: null             # null: outputs/STUDY
study: null           # null: a name made from the data and the settings
must_beat: null       # a baseline or a run's folder that the winner must be ahead of, or the command fails
must_match: null      # the same, but only a loss beyond noise fails
lists: true           # a model of ratings or clicks also saves a ranker, which orders its lists

storage: ${oc.env:RECSWEEP_STORAGE,null}      # null: optuna.db here
scheduler: ${oc.env:RECSWEEP_SCHEDULER,null}  # null: this machine
tracking:
  uri: ${oc.env:MLFLOW_TRACKING_URI,null}     # null: mlflow.db here
  experiment: ${oc.env:MLFLOW_EXPERIMENT_NAME,recsweep}

# For a model that brings none of its own.
spaces:
  default: {}
rates:
  sgd: {default: 0.01}
  adam: {default: 0.003}
  adamw: {default: 0.003}
  adagrad: {default: 0.05}
