# @package _global_
# Handwritten digits, with nothing fitted on the test images.
defaults:
  - override /data: digits
  - override /preprocessing: tsne
  - override /circuit: chebyshev
  - override /search: small

name: digits
# Circuits read their size from here, so that circuit= can swap one map for another.
preset: {qubits: 4, layers: 3}
