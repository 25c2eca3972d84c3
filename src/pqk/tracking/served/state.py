"""A served model on disk, without pickle: JSON, NumPy arrays, QPY and skops.

The keys written here are a stored format, and do not follow renames in the code. To change them,
raise `FORMAT_VERSION`, keep reading the old ones, and add a saved model to the tests' fixtures.
"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import skops.io

from pqk import __version__
from pqk.backends.exact import ExactBackend
from pqk.circuits.encoding import Encoding
from pqk.circuits.files import load_circuit, to_qpy
from pqk.circuits.observables import Observable
from pqk.data.encoders import Categories, Numbers, TableEncoder
from pqk.data.preprocessing import Preprocessor, Scaling
from pqk.data.reduction import Anchored, Linear
from pqk.errors import PQKError
from pqk.tracking.served.model import ServedModel
from pqk.tracking.served.projectors import Measured, MeasuredRows, Simulated

FORMAT_VERSION = 1

Saved = dict[str, Any]

_DESCRIPTION = "model.json"
_ARRAYS = "arrays.npz"
_CIRCUIT = "circuit.qpy"
_ESTIMATORS = "estimators.skops"
_ARRAY_KEY = "$array"
# skops trusts scikit-learn's estimators, but not these parts of them.
_TRUSTED_MODULES = ("sklearn.calibration.", "sklearn.gaussian_process.kernels.")


def save_state(model: ServedModel, folder: Path) -> None:
    arrays: dict[str, Any] = {}

    def set_aside(array: np.ndarray) -> Saved:
        name = f"array{len(arrays)}"
        arrays[name] = array
        return {_ARRAY_KEY: name}

    folder.mkdir(parents=True)
    description = {
        "format_version": FORMAT_VERSION,
        "pqk_version": __version__,
        "preprocessing": _describe_preprocessor(model.preprocessor),
        "projection": _describe_projector(model.projector),
    }
    (folder / _DESCRIPTION).write_text(json.dumps(description, default=set_aside) + "\n")
    np.savez_compressed(folder / _ARRAYS, allow_pickle=False, **arrays)
    if isinstance(model.projector, Simulated):
        (folder / _CIRCUIT).write_bytes(to_qpy(model.projector.encoding.circuit))
    estimators = {"estimator": model.estimator, "calibrated": model.calibrated}
    skops.io.dump(estimators, folder / _ESTIMATORS)


def load_state(folder: Path) -> ServedModel:
    try:
        text = (folder / _DESCRIPTION).read_text()
        _check_version(json.loads(text))
        with (folder / _ARRAYS).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            saved = json.loads(
                text, object_hook=lambda d: arrays[d[_ARRAY_KEY]] if _ARRAY_KEY in d else d
            )
        estimators = _load_estimators(folder / _ESTIMATORS)
        return ServedModel(
            _restore_preprocessor(saved["preprocessing"]),
            _restore_projector(saved["projection"], folder),
            estimators["estimator"],
            estimators["calibrated"],
        )
    except PQKError:
        raise
    except (OSError, EOFError, ValueError, KeyError, BadZipFile) as error:
        raise PQKError(
            f"The saved model in {folder} is damaged ({type(error).__name__}: {error}). "
            "Restore its files, or run again."
        ) from error


def _check_version(saved: Saved) -> None:
    if saved["format_version"] > FORMAT_VERSION:
        raise PQKError(
            f"This model was saved by pqk {saved['pqk_version']} in format "
            f"{saved['format_version']}, and pqk {__version__} reads up to {FORMAT_VERSION}. "
            "Upgrade pqk, or load the model with MLflow in a fresh process, where it uses its "
            "own code."
        )


def _load_estimators(path: Path) -> Saved:
    needed = skops.io.get_untrusted_types(file=path)
    if foreign := [name for name in needed if not name.startswith(_TRUSTED_MODULES)]:
        raise PQKError(f"{path} holds {foreign[0]}, which no pqk model needs. It is not loaded.")
    return skops.io.load(path, trusted=needed)


def _describe_preprocessor(preprocessor: Preprocessor) -> Saved:
    encoder, numbers = preprocessor.encoder, preprocessor.encoder.numbers
    scaling = preprocessor.scaling
    reduction: Saved | None = None
    match preprocessor.reduction:
        case Linear(centre, axes):
            reduction = {"kind": "linear", "centre": centre, "axes": axes}
        case Anchored(anchors, positions, neighbours):
            reduction = {
                "kind": "anchored",
                "anchors": anchors,
                "positions": positions,
                "neighbours": neighbours,
            }
    return {
        "columns": encoder.names,
        "numbers": {
            "columns": numbers.names,
            "optional": numbers.optional,
            "fill": numbers.fill,
            "centre": numbers.centre,
            "spread": numbers.spread,
        },
        "categories": [
            {
                "column": column.name,
                "levels": column.levels,
                "slots": column.slots,
                "codes": column.codes,
                "lenient": column.lenient,
            }
            for column in encoder.categories
        ],
        "reduction": reduction,
        "scaling": {"factor": scaling.factor, "shift": scaling.shift, "limit": scaling.limit},
        "unreduced_factor": preprocessor.unreduced_factor,
    }


def _restore_preprocessor(saved: Saved) -> Preprocessor:
    n, r, s = saved["numbers"], saved["reduction"], saved["scaling"]
    encoder = TableEncoder(
        tuple(saved["columns"]),
        Numbers(tuple(n["columns"]), n["optional"], n["fill"], n["centre"], n["spread"]),
        tuple(
            Categories(c["column"], tuple(c["levels"]), tuple(c["slots"]), c["codes"], c["lenient"])
            for c in saved["categories"]
        ),
    )
    reduction: Linear | Anchored | None = None
    if r is not None and r["kind"] == "linear":
        reduction = Linear(r["centre"], r["axes"])
    elif r is not None:
        reduction = Anchored(r["anchors"], r["positions"], r["neighbours"])
    scaling = Scaling(s["factor"], s["shift"], s["limit"])
    return Preprocessor(encoder, reduction, scaling, saved["unreduced_factor"], takes_new_rows=True)


def _describe_projector(projector: Simulated | Measured | None) -> Saved | None:
    match projector:
        case Measured(rows, backend):
            return {
                "kind": "measured",
                "backend": backend,
                "features": rows.features,
                "projections": rows.projections,
            }
        case Simulated(encoding, observables, bandwidth, backend, sample):
            return {
                "kind": "simulated",
                "features": [parameter.name for parameter in encoding.features],
                "weights": [parameter.name for parameter in encoding.weights],
                "weight_values": encoding.weight_values,
                "observables": [[o.paulis, o.qubits] for o in observables],
                "bandwidth": bandwidth,
                "limits": asdict(backend),
                "sample": sample,
            }
    return None


def _restore_projector(saved: Saved | None, folder: Path) -> Simulated | Measured | None:
    if saved is None:
        return None
    if saved["kind"] == "measured":
        return Measured(MeasuredRows(saved["features"], saved["projections"]), saved["backend"])
    circuit = load_circuit(folder / _CIRCUIT)
    named = {parameter.name: parameter for parameter in circuit.parameters}
    features, weights = (tuple(named[n] for n in saved[key]) for key in ("features", "weights"))
    return Simulated(
        Encoding(circuit, features, weights, saved["weight_values"]),
        tuple(Observable(paulis, tuple(qubits)) for paulis, qubits in saved["observables"]),
        saved["bandwidth"],
        ExactBackend(**saved["limits"]),
        saved["sample"],
    )
