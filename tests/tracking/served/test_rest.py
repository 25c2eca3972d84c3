"""A real run's registered model behind `mlflow models serve`."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from benchmarks.model_server import payload, serving
from pqk.data.motifs import Motifs, all_constructs
from pqk.tracking.served.flavor import save_model
from pqk.tracking.served.logging import served_model
from pqk.tracking.served.pyfunc import MOST_BATCH_ROWS
from tests.commands import BIN, SMALL, pqk
from tests.tracking.served.studies import study

SOURCE = Motifs(rows=60)
ROWS = SOURCE.split(SOURCE.load()).test.table
MODEL = "models:/pqk-motifs@champion"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    settings = (*SMALL, "registry.alias=champion", "search.probabilities=true")
    outcome = pqk(tmp_path_factory.mktemp("served"), "run", *settings)
    assert outcome.status == 0, outcome.err
    return outcome


@pytest.fixture(scope="module")
def expected(run):
    return pd.read_csv(run.folder / "out/quantum/predictions.csv")["predicted"].tolist()


@pytest.fixture(scope="module")
def server(run):
    # An empty address leaves the store unconfigured, whatever earlier tests exported.
    with serving(MODEL, run.folder, variables={"MLFLOW_TRACKING_URI": ""}) as server:
        yield server


@pytest.mark.parametrize(
    "body",
    [
        payload(ROWS),
        payload(ROWS.astype(float)),
        payload(ROWS.astype(str)),
        payload(ROWS.astype(float).astype(str)),
        payload(ROWS.iloc[:, ::-1].assign(note="extra")),
        {"dataframe_records": ROWS.to_dict("records")},
        {"inputs": ROWS.to_dict("list")},
        {"instances": ROWS.to_dict("records")},
        ROWS.to_csv(index=False),
    ],
    ids=lambda body: "csv" if isinstance(body, str) else next(iter(body)),
)
def test_every_way_to_send_rows_gives_the_runs_predictions(server, expected, body):
    content_type = "text/csv" if isinstance(body, str) else "application/json"
    assert server.ask(body, content_type) == (200, {"predictions": expected})


def test_scores_and_probabilities_come_on_request(server, expected):
    scores, chances = (
        pd.DataFrame(server.ask(payload(ROWS, output=output))[1]["predictions"])
        for output in ("scores", "probabilities")
    )
    assert (scores["score_1"] > 0).tolist() == [label == 1 for label in expected]
    assert (chances["probability_-1"] + chances["probability_1"]).tolist() == pytest.approx(
        [1] * len(ROWS)
    )


def test_all_constructs_are_answered_as_pqk_predict_answers_them(server, run):
    all_constructs().to_csv(run.folder / "all.csv", index=False)
    printed = pqk(run.folder, "predict", MODEL, "all.csv").out.split()[1:]
    status, answer = server.ask(payload(all_constructs()))
    assert (status, len(printed), set(printed)) == (200, 2379, {"-1", "1"})
    assert answer["predictions"] == list(map(int, printed))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (payload(ROWS.drop(columns="motif.2")), "missing inputs ['motif.2']"),
        (payload(ROWS.assign(motif=15)), "column 'motif' is 15, which is unknown"),
        (payload(ROWS.assign(motif=3.7)), "column 'motif' is 3.7, which is unknown"),
        (payload(ROWS.assign(motif=True)), "column 'motif' is True, which is unknown"),
        (payload(ROWS.assign(motif=float("nan"))), "column 'motif' is missing (NaN)"),
        (payload(ROWS.assign(motif=None)), "column 'motif' is missing (NaN)"),
        (payload(ROWS.head(0)), "no rows"),
        (payload(ROWS.iloc[[0] * (MOST_BATCH_ROWS + 1)]), "at most 10,000 at once"),
        (payload(ROWS, output="odds"), "choose labels, scores, probabilities"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_a_400_with_the_cause_and_the_server_lives_on(server, expected, body, cause):
    status, answer = server.ask(body)
    assert status == 400
    assert cause in answer["message"]
    assert server.ask(payload(ROWS)) == (200, {"predictions": expected})


def test_clients_at_once_each_get_their_own_answer(server, expected):
    bodies = [payload(ROWS.iloc[[at]]) for at in range(len(ROWS))] * 10
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(server.ask, bodies))
    assert answers == [(200, {"predictions": [label]}) for label in expected] * 10


def test_a_model_serves_from_its_own_requirements_and_compiles_at_load(tmp_path, cached_packages):
    cached_packages()
    trained, model, programs = study("mixed"), tmp_path / "model", tmp_path / "env" / "bin"
    save_model(model, served_model(trained, "quantum"), trained.split.train.table.head(2))
    for words in (
        ["venv", "--python", sys.executable, programs.parent],
        ["pip", "install", "--python", programs / "python", "-r", model / "requirements.txt"],
    ):
        subprocess.run([BIN / "uv", "--quiet", *words], cwd=tmp_path, check=True)
    importing = subprocess.run([programs / "python", "-c", "import pqk"], capture_output=True)
    assert b"No module named 'pqk'" in importing.stderr
    cache = tmp_path / "compiled"
    with serving(model, tmp_path, programs, {"NUMBA_CACHE_DIR": str(cache)}) as server:
        compiled = set(cache.rglob("*.nbc"))
        rows, labels = trained.split.test.table, trained.quantum.predictions.tolist()
        assert server.ask(payload(rows.head(1))) == (200, {"predictions": labels[:1]})
        assert server.ask(payload(rows)) == (200, {"predictions": labels})
    assert compiled
    assert set(cache.rglob("*.nbc")) == compiled
