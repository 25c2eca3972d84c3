# @package _global_
# The same study on the projections that IBM measured and published.
defaults:
  - cart
  - _self_
  - override /backend: recorded

name: cart_hardware
