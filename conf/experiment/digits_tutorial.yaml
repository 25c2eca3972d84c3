# @package _global_
# sQUlearn's example as published. Its t-SNE sees the test images, and cannot place a new one.
defaults:
  - digits
  - _self_

name: digits_tutorial
seed: 0 # the score depends on the weights drawn
preprocessing: {reduction: tsne_all, tsne_iterations: 500}
search: {C: [1], gamma: [0.5]}
