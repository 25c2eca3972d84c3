kind: heisenberg
steps: 6
seed: 42 # of the qubits' starting states
