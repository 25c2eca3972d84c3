"""Small studies on made-up data, one for each kind of part that a served model can hold.

`python -m tests.tracking.served.studies` saves them as the fixtures of the present format.
"""

import json
import shutil
from functools import cache
from pathlib import Path

from pqk import QuantumProjector
from pqk.backends import AerBackend
from pqk.circuits import ChebyshevMap, ZZMap
from pqk.data.motifs import Motifs
from pqk.data.preprocessing import Preprocessing
from pqk.data.splits import hold_out
from pqk.learn.circuit_search import CircuitSearch
from pqk.learn.study import Recipe, train_study
from pqk.learn.tuning import Search
from pqk.tracking.served.flavor import save_model
from pqk.tracking.served.logging import served_model
from pqk.tracking.served.state import FORMAT_VERSION
from tests.data.tables import dataset_of, trial

FIXTURES = Path(__file__).with_name("fixtures")
NAMES = ("mixed", "measured", "regression")


def train(split, preprocessing, projector, **search):
    grid = Search(**{"C": (10.0,), "gamma": ("scale",), "folds": 3} | search)
    return train_study(split, Recipe(preprocessing, projector, grid, CircuitSearch(), 0))


def trial_split(target="Outcome", task="classification"):
    table = trial()
    return hold_out(dataset_of(table.drop(columns=target), table[target], task), 0.25, 0)


@cache
def study(name):
    if name == "mixed":
        projector = QuantumProjector(ChebyshevMap(layers=2), bandwidth=0.5, correlators=["ZZ"])
        return train(trial_split(), Preprocessing(width=3), projector, probabilities=True)
    if name == "regression":
        embedding = Preprocessing(
            encoder="binary", reduction="tsne", perplexity=5, tsne_iterations=300, scaling="range"
        )
        split = trial_split("Dose (µg)", "regression")
        return train(split, embedding, QuantumProjector(ChebyshevMap(layers=1)))
    source = Motifs(rows=40)
    projector = QuantumProjector(ZZMap(1), backend=AerBackend(shots=64, store=None))
    return train(source.split(source.load()), Preprocessing(width=2), projector)


def save_fixtures():
    for name in NAMES:
        folder, trained = FIXTURES / f"format-{FORMAT_VERSION}" / name, study(name)
        rows = trained.split.test.table.reset_index(drop=True)
        save_model(folder, served_model(trained, "quantum"), rows)
        # The pqk under test stands in for the code, as an already imported one does.
        shutil.rmtree(folder / "code")
        (folder / "expected.json").write_text(json.dumps(trained.quantum.predictions.tolist()))


if __name__ == "__main__":
    save_fixtures()
