"""The script that MLflow copies into a model, and runs to load it."""

from mlflow.models import set_model

from pqk.tracking.served import python_model

set_model(python_model())
