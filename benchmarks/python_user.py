"""The Python interface in a fresh process: print the seconds of each job's first two calls."""

import json
import sys

import mlflow.pyfunc
import pandas as pd

from benchmarks.harness import seconds
from pqk import ProjectedKernelClassifier, QuantumProjector


def main(path: str, model: str) -> None:
    table = pd.read_csv(path)
    X, y = table.drop(columns="target"), table["target"]
    jobs = {
        "project": lambda: QuantumProjector().fit_transform(X),
        "run": lambda: ProjectedKernelClassifier().fit(X, y),
        "predict": lambda: mlflow.pyfunc.load_model(model).predict(X),
    }
    print(json.dumps({name: [seconds(job), seconds(job)] for name, job in jobs.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
