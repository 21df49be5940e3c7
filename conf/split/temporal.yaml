name: temporal
folds: 1
validation: 0.1
test: 0.2
