# @package _global_
# A blend of iALS and the spectral filter at their defaults. `recsweep compare` blends tuned models instead.
defaults:
  - override /optimizer: null

model:
  _target_: recsweep.models.blend.Blend
  name: blend
  task: ranking
  members:
    ials:
      model: {_target_: recsweep.models.ials.ImplicitAls, name: ials}
      epochs: 10
    spectral:
      model: {_target_: recsweep.models.spectral.Spectral, name: spectral}
  weights: {ials: 100, spectral: 100}

spaces:
  default:
    model.weights.spectral: range(0,201,10)
