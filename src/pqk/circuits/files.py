"""Circuits in files: QPY and OpenQASM 3."""

from io import BytesIO
from pathlib import Path

from qiskit import QuantumCircuit, qasm3, qpy

from pqk.errors import PQKError


def load_circuit(path: str | Path) -> QuantumCircuit:
    """Read the one circuit in a `.qpy` file, or in an OpenQASM 3 file of any other name."""
    path = Path(path)
    try:
        if path.suffix.lower() == ".qpy":
            circuits = qpy.load(BytesIO(path.read_bytes()))
        else:
            circuits = [qasm3.loads(path.read_text(encoding="utf-8-sig"))]
    except Exception as error:  # Qiskit's parsers share no error class.
        cause = str(error) or "it is not valid OpenQASM 3"
        raise PQKError(f"Cannot read a circuit from {path}: {cause}") from error
    if len(circuits) != 1:
        raise PQKError(f"{path} holds {len(circuits)} circuits; save the feature map alone.")
    return circuits[0]


def to_qpy(circuit: QuantumCircuit) -> bytes:
    buffer = BytesIO()
    qpy.dump(circuit, buffer)
    return buffer.getvalue()
