kind: uniform # random rows with random labels
rows: 200
features: 4
test_size: 0.3
