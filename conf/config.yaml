defaults:
  - _self_
  - data: digits
  - preprocessing: table
  - circuit: chebyshev
  - backend: exact
  - search: auto
  - experiment: digits
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

name: ??? # runs and models go under pqk-<name>
seed: 0
measurement: XYZ
output_dir: null # null: a new folder under outputs/<name>
extra_rows: null # a file of further rows to measure, for a model to carry

data:
  engineered_labels: false # replace the target by labels that favour the quantum kernel

preprocessing:
  encoder: one-hot # one-hot | binary
  unknown_categories: refuse # refuse | ignore
  standardise: true
  reduction: pca # none | pca | tsne | tsne_all
  width: null # null: 8 for PCA, 2 for t-SNE
  perplexity: 40.0
  tsne_iterations: 1000
  neighbours: 3 # training rows that place a new row in a t-SNE embedding
  scaling: global # global | range | angle | none
  limit: 1.0 # of global and range scaling
  angle: 1.5707963267948966 # of a set bit, under angle scaling

circuit:
  bandwidth: 1.0 # multiplies every feature
  measured_qubits: null # null: all
  correlators: [] # two-qubit Paulis on neighbours, such as [ZZ]

search:
  C: null # null: a grid sized to the table
  gamma: null
  folds: null # null: as many as suit the classes
  scoring: null # null: balanced_accuracy or r2
  kernel: gaussian
  class_weight: auto # auto | balanced | none
  regressor: svr # svr | kernel_ridge
  epsilon: 0.1
  probabilities: true # calibrate them, so that the served model can give them
  most_exact_rows: 10000 # larger tables get a Nystroem approximation
  components: 1000

tuning: # values to try; []: the circuit's own; null: a list sized to the table
  bandwidth: []
  depth: []
  alignment:
    steps: 0
    batch_size: 128
    learning_rate: 0.05
    gamma: null

compare:
  folds: 5
  repeats: 5
  baseline_folds: 5 # inner folds of the linear and tree models
  most_rows: 5000 # larger tables are sampled

registry:
  enabled: true
  alias: null # such as champion

store:
  folder: .pqk # hardware results, the job journal and slow simulations
  slow_seconds: 2.0 # simulations that take longer are kept
  source: null # an export to read hardware results from
  export: null # a folder to copy hardware results to

dask:
  scheduler: null # such as tcp://127.0.0.1:8786
  timeout_seconds: 10.0

hydra:
  output_subdir: null
  job:
    chdir: false
