"""Recording a circuit and its projections."""

import pandas as pd

from pqk.analysis.plain import plain
from pqk.backends.protocol import Projections
from pqk.circuits.files import to_qpy
from pqk.data.dataset import Split
from pqk.learn.projector import QuantumProjector
from pqk.tracking.runs import Record


def log_projections(
    record: Record, projector: QuantumProjector, projections: Projections, split: Split
) -> None:
    """`projections` hold the training rows, then the test rows, then any extra rows."""
    names = list(projector.get_feature_names_out())
    blocks = {"": projections.values, "_error": projections.errors}
    if (by_factor := projections.factor_values) is not None:
        blocks |= {f"_noise{i}": by_factor[:, :, i] for i in range(by_factor.shape[2])}
    parts = [_row_labels(split, len(projections.values))] + [
        pd.DataFrame(values, columns=[name + suffix for name in names])
        for suffix, values in blocks.items()
        if values is not None
    ]
    record.write("projections.parquet", pd.concat(parts, axis=1).to_parquet(index=False))
    record.write("projections.json", plain(projections.provenance))
    record.write("circuit.qpy", to_qpy(projector.encoding_.weighted_circuit()))
    circuit = projector.encoding_.circuit
    record.log(tags={"backend": projector.backend_.name, "qubits": circuit.num_qubits})


def _row_labels(split: Split, n_rows: int) -> pd.DataFrame:
    extra = range(n_rows - len(split.train) - len(split.test))
    ids = {"train": split.train.table.index, "test": split.test.table.index, "extra": extra}
    frames = [pd.DataFrame({"part": part, "row": rows}) for part, rows in ids.items() if len(rows)]
    return pd.concat(frames, ignore_index=True)
