# Nothing is submitted unless backend.max_qpu_minutes is typed on the command line.
kind: ibm
device: null # null: the least busy that is large enough; fake_fez plans offline
shots: 30000 # for each circuit, over all randomizations
mitigation:
  readout: true
  noise_factors: [1, 3, 5]
  twirling: true
  randomizations: 300
optimization_level: 3
layout: null
plan: auto # auto | paid | open
account: null # the name of a saved account
wait: true # false: submit and leave; the same command collects later
