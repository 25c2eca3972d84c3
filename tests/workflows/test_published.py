"""The two published workflows, against the figures that were published or computed elsewhere."""

import shutil

import numpy as np
import pandas as pd
import pytest
import yaml

from tests.commands import ROOT, pqk

CLASSICAL = (10.75, 0.04, 0.7830, 0.7432)


def row(model):
    return model["C"], model["gamma"], round(model["cv_score"], 4), round(model["test_accuracy"], 4)


def geometry(convention):
    return [round(convention[name], 4) for name in ("g", "s_classical", "s_quantum")]


def projections(outcome):
    return pd.read_parquet(outcome.folder / "out/projections.parquet").drop(columns=["part", "row"])


def test_ibms_recorded_projections(tmp_path, mirror):
    outcome = pqk(tmp_path, "run", "experiment=cart_hardware")
    summary = outcome.summary
    assert row(summary["classical"]) == CLASSICAL
    assert row(summary["quantum"]) == (8.5, 0.01, 0.6980, 0.8108)
    assert geometry(summary["diagnostics"]) == [1.3591, 1.6056, 1.7303]
    assert geometry(summary["diagnostics"]["tutorial"]) == [1.5440, 1.3578, 1.5806]
    assert summary["verdict"] == "no_clear_difference"
    assert summary["model_uri"] == "models:/pqk-cart_hardware/1"
    tracked = yaml.safe_load((ROOT / "data.dvc").read_text())["outs"][0]["md5"]
    assert outcome.runs["run cart_hardware"].data.tags["dvc.data_hash"] == tracked


def test_the_exact_zz_circuit(tmp_path, mirror, reference):
    outcome = pqk(tmp_path, "run", "experiment=cart")
    assert row(outcome.summary["classical"]) == CLASSICAL
    assert row(outcome.summary["quantum"]) == (7.0, "scale", 0.7252, 0.7162)
    values = projections(outcome).to_numpy()
    expected = np.loadtxt(reference / "cart_zz24_z.csv", delimiter=",")
    np.testing.assert_allclose(values[:, 120:], expected, rtol=0, atol=1e-9)
    assert not values[:, :120].any()


def test_the_heisenberg_circuit(tmp_path, mirror, reference):
    outcome = pqk(tmp_path, "run", "experiment=cart_heisenberg")
    assert row(outcome.summary["quantum"]) == (9.5, 0.01, 0.7889, 0.7568)
    expected = np.loadtxt(reference / "cart_heisenberg_pi4.csv", delimiter=",")
    np.testing.assert_allclose(projections(outcome)[:12], expected, rtol=0, atol=1e-7)


def test_cytotoxicity_as_a_number(tmp_path, mirror):
    summary = pqk(tmp_path, "run", "experiment=cart", "data.task=regression", "search.C=1").summary
    assert (summary["task"], summary["metric"]) == ("regression", "r2")
    assert summary["classical"]["test_score"] > 0


def test_collapsed_projections_are_called_that(tmp_path, mirror):
    outcome = pqk(tmp_path, "run", "experiment=cart", "circuit=heisenberg", "search=small")
    assert outcome.summary["collapsed"]
    assert outcome.summary["model_uri"] is None
    assert "only 3 distinct" in outcome.out
    assert [model.name for model in outcome.client.search_registered_models()] == [
        "pqk-cart-classical"
    ]


@pytest.mark.parametrize("seed", [0, 2027])
def test_digits(tmp_path, seed):
    summary = pqk(tmp_path, "run", f"seed={seed}").summary
    assert summary["quantum"]["test_accuracy"] >= 0.97
    assert summary["model_uri"] == "models:/pqk-digits/1"


def test_digits_as_published(tmp_path):
    outcome = pqk(tmp_path, "run", "experiment=digits_tutorial")
    assert outcome.summary["quantum"]["test_accuracy"] >= 0.96
    assert outcome.summary["model_uri"] is None
    assert "not registered" in outcome.err
    assert "cannot embed a new" in outcome.err
    assert outcome.client.search_registered_models() == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("experiment=cart data.only_short=true", "too few for 10 folds"),
        ("experiment=cart_hardware circuit.reps=8", "24"),
        ("experiment=cart preprocessing.angle=1.0", "60 qubits"),
    ],
)
def test_a_refused_run_is_marked_failed(tmp_path, mirror, words, message):
    outcome = pqk(tmp_path, "run", *words.split())
    (run,) = outcome.runs.values()
    assert (outcome.status, run.info.status) == (1, "FAILED")
    assert message in outcome.err
    assert message in run.data.tags["pqk.error"]


def test_an_altered_file_is_refused_and_left_alone(tmp_path, mirror):
    shutil.copytree(mirror / "cart", tmp_path / "data/cart", copy_function=shutil.copyfile)
    table = tmp_path / "data/cart/train_data.csv"
    altered = table.read_bytes().replace(b"0.207063911", b"0.907063911")
    table.write_bytes(altered)
    outcome = pqk(tmp_path, "run", "experiment=cart")
    assert outcome.status == 1
    assert "train_data.csv does not hold the published values" in outcome.err
    assert table.read_bytes() == altered
