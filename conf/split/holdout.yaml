name: holdout
folds: 5
shuffle: true
test: 0.2
