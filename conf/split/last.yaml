name: last
folds: 1
