kind: digits
images: 1000 # the rest are spare
test_size: 0.33
split_seed: 42
