# The root configuration. In `defaults`, later entries override earlier ones.
# docs/configuration.md describes every setting.
defaults:
  - _self_
  - optimizer: sgd
  - data: ml100k
  - split: holdout
  - model: immf
  - sweeps: null

search:
  space: default      # an entry of the model's `spaces`, or a mapping of settings to ranges
  trials: null        # null: the whole grid for the grid sampler, and otherwise `default_trials`
  default_trials: 30
  timeout: null       # seconds
  sampler: tpe        # tpe, random, grid or coordinate
  pruner: median      # median or none
  metric: null        # null: mae for ratings, auc for clicks, ndcg for ranking
  cutoff: 10          # the length of the top-N lists that are scored
  parallel: 4         # trials in progress at once; unlike `workers`, it changes which trials are proposed
  repeats: 1          # how many times each fold is trained, with different seeds
  checkpoints: []     # multiples of optimizer.epochs at which claims are also judged

seed: 0
workers: null         # null: every core
device: cpu
out: null             # null: outputs/STUDY
study: null           # null: a name made from the data and the settings
must_beat: null       # a baseline or a run's folder that the best trial must beat, or the command fails
must_match: null      # like must_beat, but the command fails only if the model is significantly worse
lists: true           # a model of ratings or clicks also saves a ranker, which orders its top-N lists

storage: ${oc.env:RECSWEEP_STORAGE,null}      # null: optuna.db in the working directory
scheduler: ${oc.env:RECSWEEP_SCHEDULER,null}  # null: this machine
tracking:
  uri: ${oc.env:MLFLOW_TRACKING_URI,null}     # null: mlflow.db in the working directory
  experiment: ${oc.env:MLFLOW_EXPERIMENT_NAME,recsweep}

# The values that a ranking model's search tries for each model.event_weights.NAME.
event_weight_range: [0.0, 0.03, 0.1, 0.3, 1.0, 3.0]

# The search spaces and the learning rates for a model whose file defines none.
spaces:
  default: {}
rates:
  sgd: {default: 0.01}
  adam: {default: 0.003}
  adamw: {default: 0.003}
  adagrad: {default: 0.05}
