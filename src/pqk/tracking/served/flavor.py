"""Writing a served model as an MLflow model folder."""

from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import mlflow.pyfunc
import pandas as pd
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType

import pqk
from pqk.tracking.served.model import ServedModel
from pqk.tracking.served.pyfunc import OUTPUT, STATE
from pqk.tracking.served.state import FORMAT_VERSION, save_state

# What the carried code imports to predict. pqk itself travels with the model, not from an index.
REQUIREMENTS = (
    "mlflow",
    "llvmlite",
    "numba",
    "numpy",
    "pandas",
    "pyarrow",
    "qiskit",
    "qiskit-aer",
    "scikit-learn",
    "scipy",
    "skops",
    "threadpoolctl",
)

_ENTRY = Path(__file__).with_name("entry.py")
_MISMATCH_SCAN = "mlflow.utils.environment.warn_dependency_requirement_mismatches"
_LABEL_TYPES = {"i": "long", "f": "double"}


def save_model(
    path: str | Path,
    served: ServedModel,
    example: pd.DataFrame,
    mlflow_model: Model | None = None,
    validate_serving_input: bool = False,
) -> None:
    """Called as MLflow calls a flavour. `Model.log` reads the last argument and passes it on."""
    description = mlflow_model or Model()
    # The pins are the installed versions, so MLflow's slow scan for mismatches would find none.
    with TemporaryDirectory() as scratch, patch(_MISMATCH_SCAN, create=True):
        save_state(served, Path(scratch, STATE))
        mlflow.pyfunc.save_model(
            path,
            mlflow_model=description,
            python_model=_ENTRY,
            artifacts={STATE: str(Path(scratch, STATE))},
            code_paths=[str(Path(pqk.__file__).parent)],
            signature=_signature(served),
            input_example=example,
            pip_requirements=[
                f"{name}=={version(name).partition('+')[0]}" for name in REQUIREMENTS
            ],
            metadata={"pqk_format_version": FORMAT_VERSION, "pqk_version": pqk.__version__},
            # Otherwise a uv project in the working folder would replace the requirements.
            uv_project_path=scratch,
        )
    # MLflow notes where these came from on this machine, but loads them from the model's folder.
    flavor = description.flavors[mlflow.pyfunc.FLAVOR_NAME]
    flavor["model_code_path"] = _ENTRY.name
    flavor["artifacts"][STATE]["uri"] = flavor["artifacts"][STATE]["path"]
    description.save(Path(path, "MLmodel"))


def _signature(served: ServedModel) -> ModelSignature:
    """Only `AnyType` lets ints, floats and text through as sent; `long` would turn 3.7 into 3."""
    kind = "f" if served.classes is None else served.classes.dtype.kind
    return ModelSignature(
        Schema([ColSpec(AnyType(), name) for name in served.preprocessor.encoder.names]),
        Schema([ColSpec(_LABEL_TYPES.get(kind, "string"))]),
        ParamSchema([ParamSpec(OUTPUT, "string", "labels")]),
    )
