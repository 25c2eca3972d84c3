kind: motifs
rows: 300
task: classification # classification | regression
interaction: 0.5
noise: 0.3
test_size: 0.3
