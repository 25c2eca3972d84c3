"""`pqk project`: the projections that `pqk run` would use, and nothing more."""

import numpy as np

from pqk.analysis.screen import screen
from pqk.backends.collapse import find_collapse
from pqk.data.preprocessing import fit_preprocessor
from pqk.learn.circuit_search import announce_plan, first_circuit
from pqk.learn.study import pose_split, row_origin, split_rows
from pqk.tracking.projections import log_projections
from pqk.tracking.runs import Record
from pqk.workflows.config import Config
from pqk.workflows.inputs import extra_features, load_data
from pqk.workflows.results import publish
from pqk.workflows.terminal import Closing


def project(config: Config, record: Record) -> Closing:
    recipe = config.recipe
    _, split = load_data(config, record)
    # Rows that could never be tuned on are refused before they cost QPU time.
    problem = pose_split(split, recipe)
    preprocessor = fit_preprocessor(recipe.preprocessing, split, recipe.seed)
    rows = split_rows(split, preprocessor.transform)
    origin = row_origin(split)
    projector = first_circuit(recipe.projector, rows, problem, recipe.circuit_search, origin)
    if (extra := extra_features(config, preprocessor)) is not None:
        rows = np.vstack([rows, extra])
    asked = origin if extra is None else None
    announce_plan(projector, rows, asked)
    projections = projector.project(rows, asked)
    log_projections(record, projector, projections, split)

    train = slice(len(split.train))
    collapse = find_collapse(rows, projections.values)
    screened = screen(rows[train], projections.values[train], seed=recipe.seed)
    shape = {
        "backend": projector.backend_.name,
        "rows": len(rows),
        "qubits": projector.encoding_.circuit.num_qubits,
        "columns": projections.values.shape[1],
    }
    findings = {"collapsed": collapse is not None, "diagnostics": {"screen": screened.as_dict()}}
    places = publish(record, config, shape | findings)
    header = [name.capitalize() for name in shape]
    return Closing(header, [list(shape.values())], str(collapse or screened), places)
