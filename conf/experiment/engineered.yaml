# @package _global_
# A positive control: labels built so that the quantum kernel should win.
defaults:
  - override /data: uniform
  - override /circuit: zz

name: engineered
data: {engineered_labels: true}
preprocessing: {standardise: false, reduction: none, scaling: none}
