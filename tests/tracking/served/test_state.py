import json
import pickle
import re
import sys
from fractions import Fraction
from pathlib import Path
from unittest.mock import patch

import mlflow.pyfunc
import numpy as np
import pytest
import skops.io

from pqk import PQKError, QuantumProjector
from pqk.data.preprocessing import Preprocessing
from pqk.tracking.served import pyfunc
from pqk.tracking.served.flavor import save_model
from pqk.tracking.served.logging import served_model
from pqk.tracking.served.state import FORMAT_VERSION, load_state, save_state
from tests.tracking.served.studies import FIXTURES, NAMES, study, train, trial_split


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    """MLflow puts each model's code on the path, and leaves it there."""
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture
def state(tmp_path):
    save_state(served_model(study("mixed"), "quantum"), tmp_path / "state")
    return tmp_path / "state"


def assert_same(found, expected):
    assert np.asarray(found).tolist() == pytest.approx(np.asarray(expected).tolist())


@pytest.mark.parametrize("side", ["quantum", "classical"])
@pytest.mark.parametrize("name", NAMES)
def test_a_reloaded_model_gives_the_runs_predictions_without_pickle(tmp_path, name, side):
    trained = study(name)
    save_state(served_model(trained, side), tmp_path / "state")
    with patch.multiple(pickle, load=None, loads=None):
        model = load_state(tmp_path / "state")
    predictions = model.predict(trained.split.test.table)["prediction"]
    assert_same(predictions, getattr(trained, side).predictions)
    assert "pqk." not in (tmp_path / "state" / "model.json").read_text()


@pytest.mark.parametrize(
    ("target", "task", "search"),
    [
        ("site", "classification", {"kernel": "matern", "probabilities": True}),
        ("site", "classification", {"kernel": "laplacian", "class_weight": "balanced"}),
        ("Outcome", "classification", {"most_exact_rows": 20, "probabilities": True}),
        ("count", "regression", {"regressor": "kernel_ridge", "kernel": "periodic"}),
        ("count", "regression", {"most_exact_rows": 20}),
    ],
)
def test_every_kind_of_estimator_is_saved(tmp_path, target, task, search):
    trained = train(trial_split(target, task), Preprocessing(width=2), QuantumProjector(), **search)
    model, rows = served_model(trained, "quantum"), trained.split.test.table
    save_state(model, tmp_path / "state")
    output = "probabilities" if search.get("probabilities") else "labels"
    answer = load_state(tmp_path / "state").predict(rows, output)
    assert_same(answer["prediction"], trained.quantum.predictions)
    for name, values in model.predict(rows, output).items():
        assert_same(answer[name], values)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_models_of_every_format_load_with_this_pqk_already_imported(version, name):
    folder = FIXTURES / f"format-{version}" / name
    model = mlflow.pyfunc.load_model(str(folder))
    expected = json.loads((folder / "expected.json").read_text())
    assert_same(model.predict(model.input_example), expected)


def test_a_saved_model_pins_its_needs_and_names_no_path_of_this_machine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("uv.lock", "pyproject.toml"):
        Path(name).touch()
    trained, folder = study("mixed"), tmp_path / "model"
    save_model(folder, served_model(trained, "quantum"), trained.split.train.table.head(2))
    pins = (folder / "requirements.txt").read_text().split()
    assert f"numpy=={np.__version__}" in pins
    assert all("==" in pin and "pqk" not in pin for pin in pins)
    assert not re.search(r": /", (folder / "MLmodel").read_text())
    assert not [*folder.rglob("*.pkl"), *folder.rglob("uv.lock")]
    assert (folder / "code/pqk/tracking/served/state.py").is_file()


def test_a_slow_circuit_takes_smaller_batches(monkeypatch):
    monkeypatch.setattr(pyfunc, "_MOST_BATCH_SECONDS", 1e-12)
    model = mlflow.pyfunc.load_model(str(FIXTURES / f"format-{FORMAT_VERSION}" / "mixed"))
    with pytest.raises(PQKError, match="at most 1 at once"):
        model.predict(model.input_example)


def test_a_later_format_is_refused_with_the_remedy(state):
    saved = json.loads((state / "model.json").read_text()) | {"format_version": FORMAT_VERSION + 1}
    (state / "model.json").write_text(json.dumps(saved))
    with pytest.raises(PQKError, match="Upgrade pqk"):
        load_state(state)


@pytest.mark.parametrize("name", ["model.json", "arrays.npz", "circuit.qpy", "estimators.skops"])
def test_a_truncated_file_is_refused(state, name):
    (state / name).write_bytes((state / name).read_bytes()[:200])
    with pytest.raises(PQKError, match=r"damaged|Cannot read a circuit"):
        load_state(state)


def test_an_estimator_file_with_foreign_types_is_not_loaded(state):
    skops.io.dump({"estimator": Fraction}, state / "estimators.skops")
    with pytest.raises(PQKError, match=r"fractions\.Fraction"):
        load_state(state)
