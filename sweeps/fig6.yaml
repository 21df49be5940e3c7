# @package _global_
# The paper's figure 6: five models by k, with the graphs' weights fixed.
defaults:
  - /protocol: paper
  - _self_

variants:
  BasicMF: {model.name: basicmf, model.graph: none, model.biases: false}
  BiasMF: {model.name: biasmf, model.graph: none, model.biases: true}
  LBRMF: {model.name: lbrmf, model.graph: cosine, model.biases: true}
  IMMF1: {model.theta: 1e-4}
  IMMF2: {model.theta: 1e-2}

search:
  space:
    model.k: [5, 10, 15, 20, 25, 30, 40, 50]

figure: {title: "Figure 6: models by k, fixed weights", x: model.k, lines: variant}

claims:
  - id: d
    text: MAE falls as k grows, for every model
    kind: trend
    along: model.k
    direction: falls
  - id: e
    text: IMMF is best at every k
    kind: beats
    cells: {variant: [IMMF1, IMMF2]}
    others: {variant: [BasicMF, BiasMF, LBRMF]}
