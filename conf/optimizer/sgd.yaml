name: sgd
lr: ${rates.sgd.default}
epochs: 100
patience: 5
batch_size: null
weight_decay: 0.0
