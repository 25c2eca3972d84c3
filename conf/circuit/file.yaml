kind: file
path: null # QPY or OpenQASM 3
features: null # parameter names, or their vector's; null: all that are not weights
weights: null # drawn from [0, 1) with the seed
