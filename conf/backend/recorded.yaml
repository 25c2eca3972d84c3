kind: recorded
files: [] # []: IBM's CAR T-cell recording
qubit_order: ascending # of each block in your files: ascending | descending
paulis: XYZ # the blocks in your files
table_digest: null
