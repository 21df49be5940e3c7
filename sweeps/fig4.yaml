# @package _global_
# The paper's figure 4: θ against λ2, with the graph's weights fixed.
defaults:
  - /protocol: paper
  - _self_

search:
  space:
    model.lambda2: [1e-4, 1e-3, 1e-2, 1e-1]
    model.theta: [1e-5, 1e-4, 1e-3, 1e-2, 1.0]

figure: {title: "Figure 4: θ and λ₂, fixed weights", x: model.theta, lines: model.lambda2, log: true}

claims:
  - id: a
    text: λ2 of 1e-4 and 1e-3 is far better than 1e-2 and 1e-1
    kind: beats
    cells: {model.lambda2: [1e-4, 1e-3]}
    others: {model.lambda2: [1e-2, 1e-1]}
    margin: 0.005
  - id: b
    text: λ2 = 1e-3 with θ = 1e-2 is best, and θ = 1e-4 also does well
    kind: among_best
    cells: {model.lambda2: 1e-3, model.theta: [1e-2, 1e-4]}
