# @package _global_
# A synthetic motif library of any size on the 60-qubit circuit; it needs no download.
defaults:
  - override /data: motifs
  - override /preprocessing: angles
  - override /circuit: zz

name: motifs
preset: {reps: 24}
