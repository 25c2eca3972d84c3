kind: csv
path: "" # CSV, TSV, Excel or Parquet
target: ""
task: null # classification | regression; null: told from the target
test_path: null # null: hold out test_size of the rows
test_size: 0.25
group: null # rows that share this column's value stay on one side of every split
drop: []
keep: [] # columns to use although they look like identifiers
categorical: []
sheet: null
encoding: utf-8-sig # UTF-8 with or without a byte-order mark
decimal: null # comma | point; null: told from the numbers
