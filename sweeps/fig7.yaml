# @package _global_
# The paper's figure 7: five models by k, with adaptive weights.
defaults:
  - /protocol: paper
  - _self_

variants:
  BasicMF: {model.name: basicmf, model.graph: none, model.biases: false}
  BiasMF: {model.name: biasmf, model.graph: none, model.biases: true}
  LBRMF: {model.name: lbrmf, model.graph: cosine, model.biases: true, model.lambda3: 0.01}
  IMMF3: {model.theta: 1e-4, model.lambda3: 1e-4}
  IMMF4: {model.theta: 1.0, model.lambda3: 0.1}

search:
  space:
    model.k: [5, 10, 15, 20, 25, 30, 40, 50]

figure: {title: "Figure 7: models by k, adaptive weights", x: model.k, lines: variant}

claims:
  - id: f
    text: MAE falls as k grows, for every model
    kind: trend
    along: model.k
    direction: falls
  - id: g
    text: LBRMF beats BasicMF and BiasMF
    kind: beats
    cells: {variant: LBRMF}
    others: {variant: [BasicMF, BiasMF]}
  - id: h
    text: IMMF beats LBRMF
    kind: beats
    cells: {variant: [IMMF3, IMMF4]}
    others: {variant: LBRMF}
