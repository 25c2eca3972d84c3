"""Circuits in files: QPY and OpenQASM 3."""

from contextlib import redirect_stderr
from io import BytesIO, StringIO
from pathlib import Path

from qiskit import QuantumCircuit, qasm3, qpy

from pqk.errors import PQKError


def load_circuit(path: str | Path) -> QuantumCircuit:
    """Read the one circuit in a `.qpy` file, or in an OpenQASM 3 file of any other name."""
    path = Path(path)
    complaints = StringIO()  # The OpenQASM parser prints where it failed, and raises no message.
    try:
        if path.suffix.lower() == ".qpy":
            circuits = qpy.load(BytesIO(path.read_bytes()))
        else:
            with redirect_stderr(complaints):
                circuits = [qasm3.loads(path.read_text(encoding="utf-8-sig"))]
    except Exception as error:  # Qiskit's parsers share no error class.
        cause = str(error) or complaints.getvalue().partition("\n")[0] or "it is not valid"
        raise PQKError(
            f"Cannot read a circuit from {path}: {cause}. Give a .qpy file, or OpenQASM 3 whose "
            "angles use arithmetic only."
        ) from error
    if len(circuits) != 1:
        raise PQKError(f"{path} holds {len(circuits)} circuits; save the feature map alone.")
    return circuits[0]


def to_qpy(circuit: QuantumCircuit) -> bytes:
    buffer = BytesIO()
    qpy.dump(circuit, buffer)
    return buffer.getvalue()
