# What `dvc repro` runs. Both strings hold settings as you would type them after `pqk run`.
experiment: cart
seed: 0
projection: "" # settings that change the projections, such as circuit.reps=8 or backend=ibm
training: "" # settings that do not, such as search.folds=5
inputs: conf/data # a file or folder that the settings name, such as your own table
