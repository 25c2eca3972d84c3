stages:
  fetch:
    desc: Fill data/ and verify it. Later stages depend on the digests, as data.dvc owns the folder.
    cmd: pqk fetch --digests results/digests.json
    always_changed: true
    outs:
      - results/digests.json:
          cache: false

  project:
    desc: Project the rows. Hardware results must already be in the store or in its export.
    cmd: >-
      pqk project experiment=${experiment} seed=${seed} ${projection}
      store.slow_seconds=0 store.source=results/hardware store.export=results/hardware
      output_dir=results/project
    params: [experiment, seed, projection]
    deps:
      - results/digests.json
      - ${inputs}
      - conf/backend
      - conf/circuit
      - conf/config.yaml
      - conf/data
      - conf/experiment
      - conf/preprocessing
      - src/pqk/backends
      - src/pqk/circuits
      - src/pqk/data
      - src/pqk/simulate
    outs:
      - results/project/projections.parquet
      # A copy of the store's paid results; the store itself is no output, so DVC never deletes it.
      - results/hardware:
          persist: true

  train:
    desc: Tune, test, report and register, on the stored projections.
    cmd: >-
      pqk run experiment=${experiment} seed=${seed} ${projection} ${training}
      store.source=results/hardware output_dir=results/train
    params: [experiment, seed, projection, training]
    deps:
      - results/hardware
      - results/project/projections.parquet
      - ${inputs}
      - conf
      - src/pqk
    outs:
      - results/train/report.html
    metrics:
      - results/train/summary.json:
          cache: false
    plots:
      - results/train/quantum/search.csv: &search
          template: scatter
          x: C
          y: cv_score
      - results/train/classical/search.csv: *search
      - results/train/quantum/predictions.csv: &predictions
          template: confusion
          x: actual
          y: predicted
      - results/train/classical/predictions.csv: *predictions
