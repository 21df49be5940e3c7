name: given
folds: 5
shuffle: true
