kind: aer
shots: 4096
device: null # a fake device, such as fake_fez, for its noise
noise:
  one_qubit: 0.0
  two_qubit: 0.0
  readout: 0.0
mitigation:
  readout: false
  noise_factors: []
  twirling: false
  randomizations: 16
optimization_level: 3
