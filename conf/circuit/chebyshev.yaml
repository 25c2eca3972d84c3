kind: chebyshev
qubits: ${oc.select:preset.qubits,null} # null: one a feature, up to 8
layers: ${oc.select:preset.layers,null} # null: 3, or as many as the features need
closed: true
entangler: crz # crz | rzz
nonlinearity: arccos # arccos | arctan
