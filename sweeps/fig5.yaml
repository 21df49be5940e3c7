# @package _global_
# The paper's figure 5: θ against λ3, with adaptive weights.
defaults:
  - /protocol: paper
  - _self_

search:
  space:
    model.lambda3: [1e-4, 1e-3, 1e-2, 1e-1]
    model.theta: [1e-5, 1e-4, 1e-3, 1e-2, 1.0]

figure: {title: "Figure 5: θ and λ₃, adaptive weights", x: model.theta, lines: model.lambda3, log: true}

claims:
  - id: c
    text: θ = 1e-4 with λ3 = 1e-4, and θ = 1 with λ3 = 0.1, are among the best
    kind: among_best
    cells:
      - {model.theta: 1e-4, model.lambda3: 1e-4}
      - {model.theta: 1.0, model.lambda3: 0.1}
