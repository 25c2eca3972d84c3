kind: cart
folder: data
motifs: [motif, motif.1, motif.2, motif.3]
target: Nalm 6 Cytotoxicity
task: classification # classification | regression
threshold: 0.62
negative_label: -1 # -1 | 0
only_short: false # keep only rows whose motif.2 is empty or the spacer
only_full: false # drop rows whose last used motif is empty or the spacer
