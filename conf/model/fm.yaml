# @package _global_
# A factorisation machine in torch.
defaults:
  - /family: fm
  - _self_

model:
  name: fm
  embed_dim: 16

spaces:
  default:
    model.embed_dim: tag(log,int(interval(4,64)))
  wide:
    model.embed_dim: tag(log,int(interval(4,64)))
