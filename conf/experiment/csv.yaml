# @package _global_
# Your own table: set data.path and data.target.
defaults:
  - override /data: csv

name: csv
tuning: {bandwidth: null, depth: null}
