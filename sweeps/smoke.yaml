# @package _global_
# A quick offline check of the whole pipeline, for CI. It fails unless the best trial beats the weakest baseline.
defaults:
  - override /data: synthetic

search:
  default_trials: 8

must_beat: weakest
