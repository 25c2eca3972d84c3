kind: exact
memory_mb: 4096
max_row_seconds: 600.0
mps_tolerance: 1.0e-4
mps_max_bond: 64
