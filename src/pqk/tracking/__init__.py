"""MLflow runs and the served model; the only code that imports MLflow."""
