name: kfold
folds: 5
shuffle: true
