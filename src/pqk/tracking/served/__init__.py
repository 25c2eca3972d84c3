"""A trained model that answers raw rows: its parts, its saved form and its MLflow wrapper."""

from typing import Any


def python_model() -> Any:
    """What every saved model's entry script calls, so this name must never move.

    A pqk that is already imported shadows the code that a model carries, and then reads its state.
    """
    from pqk.tracking.served.pyfunc import PyfuncModel

    return PyfuncModel()
