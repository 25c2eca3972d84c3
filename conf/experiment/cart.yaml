# @package _global_
# IBM's CAR T-cell tutorial on 60 qubits, simulated exactly.
defaults:
  - override /data: cart
  - override /preprocessing: angles
  - override /circuit: zz
  - override /search: full

name: cart
preset: {reps: 24}
