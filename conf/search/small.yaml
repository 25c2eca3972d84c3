C: [1, 10, 100]
gamma: [0.5, 2, 8, 32]
folds: 5
scoring: accuracy
