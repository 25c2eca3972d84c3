standardise: false
reduction: tsne
tsne_iterations: 400
scaling: range
limit: 0.9
