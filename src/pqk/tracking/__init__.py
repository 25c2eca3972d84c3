"""MLflow runs and the served model; the only code that imports MLflow."""

import os

# MLflow reads these as it is imported. Its telemetry is on unless it is turned off.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
