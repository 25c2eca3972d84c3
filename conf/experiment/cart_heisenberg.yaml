# @package _global_
# The tutorial's other circuit. At its angle of pi/2 the projections collapse, so this uses pi/4.
defaults:
  - cart
  - _self_
  - override /circuit: heisenberg

name: cart_heisenberg
preprocessing: {angle: 0.7853981633974483}
