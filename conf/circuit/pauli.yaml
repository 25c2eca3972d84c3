kind: pauli
paulis: [Z, ZZ] # [Z] is Qiskit's Z map
reps: 2
entanglement: pairwise
