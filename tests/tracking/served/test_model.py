from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pqk import PQKError, QuantumProjector
from pqk.backends import RecordedBackend
from pqk.circuits import ZZMap
from pqk.data.cart import Cart
from pqk.data.motifs import all_constructs
from pqk.data.preprocessing import Preprocessing
from pqk.tracking.served import model as serving
from pqk.tracking.served.logging import MeasuredRows, served_model
from tests.tracking.served.studies import study, train


def test_scores_and_probabilities_are_the_estimators_own():
    trained = study("mixed")
    model, rows, side = served_model(trained, "quantum"), trained.split.test.table, trained.quantum
    scores, chances = (pd.DataFrame(model.predict(rows, o)) for o in ("scores", "probabilities"))
    assert list(scores) == ["prediction", "score_très bad"]
    assert list(chances) == ["prediction", "probability_good", "probability_très bad"]
    np.testing.assert_allclose(scores.iloc[:, 1], side.tuned.estimator.decision_function(side.test))
    np.testing.assert_allclose(chances.iloc[:, 1:], side.tuned.calibrated.predict_proba(side.test))


@pytest.mark.parametrize(
    ("name", "output", "message"),
    [
        ("mixed", "odds", "'odds'; choose labels, scores, probabilities"),
        ("measured", "probabilities", "search.probabilities=true"),
        ("regression", "scores", "predicts a number"),
    ],
)
def test_an_output_that_the_model_lacks_is_refused(name, output, message):
    with pytest.raises(PQKError, match=message):
        served_model(study(name), "quantum").predict(study(name).split.test.table, output)


def test_threads_and_batches_do_not_change_an_answer(monkeypatch):
    monkeypatch.setattr(serving, "_ROWS_AT_ONCE", 7)
    model, rows = served_model(study("mixed"), "quantum"), study("mixed").split.train.table

    def score(table):
        return model.predict(table, "scores")["score_très bad"]

    with ThreadPoolExecutor(8) as pool:
        alone = list(pool.map(score, [rows.iloc[[at]] for at in range(len(rows))]))
    np.testing.assert_allclose(np.concatenate(alone), score(rows), atol=1e-10)


def test_a_measured_model_refuses_other_rows_until_it_is_given_them():
    trained, new = study("measured"), all_constructs().iloc[[0]]
    mixed = pd.concat([trained.split.test.table.head(2), new], ignore_index=True)
    with pytest.raises(PQKError, match=r"Row 2 has not been measured.*pqk project.*extra_rows="):
        served_model(trained, "quantum").predict(mixed)
    projection = np.full((1, 6), 0.25)
    extra = MeasuredRows(trained.preprocessor.transform(new), projection)
    scores = served_model(trained, "quantum", extra).predict(mixed, "scores")["score_1"]
    assert scores[2] == pytest.approx(trained.quantum.tuned.estimator.decision_function(projection))
    assert len(served_model(trained, "classical").predict(mixed)["prediction"]) == 3


def test_ibms_recordings_answer_with_the_first_measurement_of_a_row(mirror, tmp_path):
    source = Cart(folder=str(tmp_path))
    split = source.split(source.load())
    projector = QuantumProjector(
        ZZMap(24, "pairwise"), backend=RecordedBackend(data_folder=str(tmp_path))
    )
    trained = train(split, Preprocessing(reduction="none", scaling="angle"), projector)
    rows = pd.concat([split.train.table, split.test.table])
    first = rows.reset_index().groupby(list(rows))["index"].transform("min").to_numpy()
    assert (first != rows.index).sum() == 30
    expected = trained.quantum.tuned.estimator.decision_function(trained.projections.values[first])
    scores = served_model(trained, "quantum").predict(rows, "scores")["score_1"]
    np.testing.assert_allclose(scores, expected)


def test_a_model_that_cannot_embed_new_rows_is_not_served():
    trained = study("regression")
    leaky = replace(trained, preprocessor=replace(trained.preprocessor, takes_new_rows=False))
    with pytest.raises(PQKError, match="cannot embed a new one"):
        served_model(leaky, "classical")
