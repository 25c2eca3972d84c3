"""Finding a served model by its MLflow address."""

from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow.artifacts import download_artifacts
from mlflow.exceptions import MlflowException

from pqk.errors import PQKError
from pqk.tracking.served.model import ServedModel
from pqk.tracking.served.pyfunc import STATE
from pqk.tracking.served.state import load_state
from pqk.tracking.store import connect, location

_REMEDY = "Give the model that `pqk run` named, such as models:/pqk-cart/1, or a model's folder."


def load_served_model(uri: str) -> ServedModel:
    """Read a model's state with this pqk. None of the code that the model carries is run."""
    if Path(uri).is_dir():
        return _load_from(Path(uri), uri)
    if ":/" not in uri:
        raise PQKError(f"There is no model {uri!r}. {_REMEDY}")
    connect()
    with TemporaryDirectory() as scratch:
        try:
            folder = download_artifacts(uri, dst_path=scratch)
        except (MlflowException, OSError) as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            raise PQKError(f"Cannot get {uri} from {location()}: {cause}. {_REMEDY}") from error
        return _load_from(Path(folder), uri)


def _load_from(folder: Path, uri: str) -> ServedModel:
    state = folder / "artifacts" / STATE
    if not state.is_dir():
        raise PQKError(f"{uri} is not a model that pqk saved. {_REMEDY}")
    return load_state(state)
