import mlflow
import numpy as np
import pandas as pd
import pytest
import yaml
from qiskit import qasm3, qpy
from qiskit.circuit.library import real_amplitudes, z_feature_map
from sklearn.datasets import load_diabetes, load_iris
from sklearn.svm import SVC

from tests.commands import SMALL, pqk


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    return pqk(tmp_path_factory.mktemp("run"), "run", *SMALL, "registry.alias=champion")


def artifacts(client, run, path=None):
    found = client.list_artifacts(run.info.run_id, path)
    return {item.path for item in found if not item.is_dir}


def test_the_children_compare_directly(outcome):
    runs = outcome.runs
    quantum, classical = runs["quantum"], runs["classical"]
    assert set(runs) == {"run motifs", "quantum", "classical"}
    assert {run.info.status for run in runs.values()} == {"FINISHED"}
    assert quantum.data.metrics.keys() == classical.data.metrics.keys()
    for name in ("quantum", "classical"):
        assert runs[name].data.tags["mlflow.parentRunId"] == outcome.summary["run_id"]
        assert runs[name].data.metrics["test_score"] == outcome.summary[name]["test_score"]
        assert artifacts(outcome.client, runs[name]) == {"search.csv", "predictions.csv"}


def test_the_parent_holds_what_repeats_the_run(outcome):
    parent = outcome.runs["run motifs"]
    assert artifacts(outcome.client, parent) >= {
        "circuit.qpy",
        "config.yaml",
        "projections.parquet",
        "report.html",
        "summary.json",
        "versions.json",
    }
    assert "figures/circuit.png" in artifacts(outcome.client, parent, "figures")
    assert parent.data.params["circuit.reps"] == "2"
    assert parent.data.tags["version.mlflow"] == mlflow.__version__
    assert len(parent.data.tags["data.digest"]) == 64
    assert parent.data.metrics["diagnostics.g"] == outcome.summary["diagnostics"]["g"]
    assert yaml.safe_load((outcome.folder / "out/config.yaml").read_text())["data"]["rows"] == 60
    with (outcome.folder / "out/circuit.qpy").open("rb") as file:
        assert qpy.load(file)[0].num_parameters == 60


def test_the_logged_svc_gives_the_logged_predictions(outcome):
    quantum = outcome.runs["quantum"].info
    logged = outcome.client.search_logged_models([quantum.experiment_id], "name = 'estimator'")
    (location,) = (m.artifact_location for m in logged if m.source_run_id == quantum.run_id)
    svc = mlflow.sklearn.load_model(location)
    table = pd.read_parquet(outcome.folder / "out/projections.parquet").query("part == 'test'")
    predictions = pd.read_csv(outcome.folder / "out/quantum/predictions.csv")
    assert type(svc) is SVC
    assert list(table["row"]) == list(predictions["row"])
    assert list(svc.predict(table.iloc[:, 2:].to_numpy())) == list(predictions["predicted"])


@pytest.mark.parametrize(
    ("name", "side"), [("pqk-motifs", "quantum"), ("pqk-motifs-classical", "classical")]
)
def test_versions_are_tagged_and_aliased(outcome, name, side):
    tags = outcome.client.get_model_version_by_alias(name, "champion").tags
    assert float(tags["test_score"]) == outcome.summary[side]["test_score"]
    assert tags["verdict"] == outcome.summary["verdict"]
    assert tags["data_digest"] == outcome.runs["run motifs"].data.tags["data.digest"]
    assert tags["backend"] == ("exact" if side == "quantum" else "none")


def test_the_terminal_closes_with_scores_verdict_and_places(outcome):
    for side in ("quantum", "classical"):
        assert f"{outcome.summary[side]['test_score']:.4f}" in outcome.out
    assert outcome.summary["verdict_sentence"] in outcome.out
    assert "out/report.html" in outcome.out
    assert "synthetic" in outcome.err
    assert "Warning" not in outcome.err


def test_the_seed_decides_the_results(outcome, tmp_path):
    def results(summary):
        return [summary[name] for name in ("quantum", "classical", "diagnostics")]

    assert results(pqk(tmp_path, "run", *SMALL).summary) == results(outcome.summary)
    assert results(pqk(tmp_path, "run", *SMALL, "seed=1").summary) != results(outcome.summary)


def test_project_gives_the_projections_of_run_and_the_extra_rows(outcome, tmp_path):
    (tmp_path / "new.csv").write_text("motif,motif.1,motif.2,motif.3\n1,2,3,14\n5,14,0,0\n")
    assert pqk(tmp_path, "project", *SMALL, "extra_rows=new.csv").summary["rows"] == 62
    ours, theirs = (
        pd.read_parquet(f / "out/projections.parquet") for f in (tmp_path, outcome.folder)
    )
    pd.testing.assert_frame_equal(ours[:60], theirs)
    assert list(ours["part"][60:]) == ["extra"] * 2


def test_a_measured_model_answers_for_extra_rows_only_once_it_carries_them(tmp_path):
    (tmp_path / "new.csv").write_text("motif,motif.1,motif.2,motif.3\n13,14,0,0\n")
    assert pqk(tmp_path, "run", *SMALL, "backend=aer").status == 0
    refusal = pqk(tmp_path, "predict", "models:/pqk-motifs/1", "new.csv")
    assert refusal.status == 1
    assert "extra_rows" in refusal.err
    assert pqk(tmp_path, "run", *SMALL, "backend=aer", "extra_rows=new.csv").status == 0
    assert pqk(tmp_path, "predict", "models:/pqk-motifs/2", "new.csv").out.split()[1] in ("1", "-1")


def test_a_table_with_awkward_names_goes_from_file_to_prediction(tmp_path):
    iris = load_iris(as_frame=True)
    table = iris.data.assign(
        **{"Espèce, [type]": iris.target_names[iris.target], "Sample ID": range(150)}
    )
    table.to_csv(tmp_path / "mes données (2).csv", sep=";", decimal=",", index=False)
    words = ("experiment=csv", "data.path=mes données (2).csv", "data.target=Espèce, [type]")
    outcome = pqk(tmp_path, "run", *words)
    assert outcome.summary["quantum"]["test_accuracy"] > 0.85
    assert len(outcome.summary["circuit"]["trials"]) > 1
    assert "Sample ID: left out" in outcome.err
    served = pqk(tmp_path, "predict", outcome.summary["model_uri"], "mes données (2).csv")
    tested = pd.read_csv(tmp_path / "out/quantum/predictions.csv")
    assert list(np.array(served.out.splitlines()[1:])[tested["row"]]) == list(tested["predicted"])


def test_regression_on_a_trained_circuit_from_a_file(tmp_path):
    load_diabetes(as_frame=True).frame[:120].to_parquet(tmp_path / "t.parquet")
    circuit = z_feature_map(3, reps=1).compose(real_amplitudes(3, reps=1, parameter_prefix="w"))
    (tmp_path / "map.qasm").write_text(qasm3.dumps(circuit))
    outcome = pqk(
        tmp_path,
        "run",
        *("experiment=csv", "data.path=t.parquet", "data.target=target", "preprocessing.width=3"),
        *("circuit=file", "circuit.path=map.qasm", "circuit.weights=w", "circuit.bandwidth=1"),
        "tuning.alignment.steps=5",
    )
    summary = outcome.summary
    assert (summary["task"], summary["metric"]) == ("regression", "r2")
    assert "test_accuracy" not in summary["quantum"]
    assert summary["unreduced"]["test_score"] != summary["classical"]["test_score"]
    assert len(outcome.client.get_metric_history(summary["run_id"], "alignment")) == 6
