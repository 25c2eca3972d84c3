"""Small tables and recipes, and the published CAR T-cell study."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from pqk import QuantumProjector
from pqk.analysis.findings import diagnose
from pqk.analysis.nested import Comparing, compare
from pqk.backends import RecordedBackend
from pqk.circuits import ChebyshevMap, ZZMap
from pqk.data.cart import Cart
from pqk.data.dataset import Column, Dataset, group_rows
from pqk.data.preprocessing import Preprocessing
from pqk.data.splits import hold_out
from pqk.learn.circuit_search import CircuitSearch
from pqk.learn.study import Recipe, train_study
from pqk.learn.tuning import Search
from pqk.parallel import using_cluster

AS_GIVEN = Preprocessing(standardise=False, reduction="none", scaling="none")
ANGLES = Preprocessing(reduction="none", scaling="angle")
QUICK = Comparing(folds=3, repeats=1, baseline_folds=2)
AWKWARD = ("<script>document.title='run'</script>", "$x^{$", "{{ 7 * 191 }}", "_a & 日本")


def recipe(circuit=None, backend=None, preprocessing=None, search=None, **circuit_search):
    projector = QuantumProjector(circuit or ChebyshevMap(layers=2), backend=backend)
    search = search or Search(folds=3)
    return Recipe(
        preprocessing or Preprocessing(), projector, search, CircuitSearch(**circuit_search), 0
    )


def dataset(table, target, task="classification", **fields):
    table = pd.DataFrame(table).rename(columns=str)
    kinds = ["numeric" if table[name].dtype.kind == "f" else "categorical" for name in table]
    columns = tuple(map(Column, table, kinds))
    plain = Dataset("table", table, np.asarray(target), "y", task, columns, group_rows(table))
    return replace(plain, **fields)


def blobs(rows=60, features=2, labels=(0, 1), **fields):
    rng = np.random.default_rng(0)
    classes = np.arange(rows) % len(labels)
    centres = rng.normal(size=(len(labels), features)) * 2
    table = centres[classes] + rng.normal(size=(rows, features)) / 2
    return dataset(table, np.array(labels)[classes], **fields)


def slope(rows=60):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(size=rows), "kind": rng.choice(["u", "v"], rows)})
    target = 100 * (table["a"] + (table["kind"] == "u")) + 20 * rng.normal(size=rows)
    return dataset(table, target, "regression")


def studied(data, how=None):
    study = train_study(hold_out(data, 0.3, 0), how or recipe())
    return study, diagnose(study)


def compared(data, how=None, settings=QUICK, split=None):
    """Folds run in this process, which is quicker than starting others and lets tests watch."""
    with using_cluster(map):
        return compare(data, how or recipe(), settings, split)


def cart_case(folder, recorded):
    """The published folds, on a grid that holds the published winners and little else."""
    source = Cart(folder=str(folder))
    data = source.load()
    search = Search((8.5, 10.75), (0.01, 0.04), 10, "f1_weighted", class_weight="none")
    backend = RecordedBackend(data_folder=str(folder)) if recorded else None
    return data, source.split(data), recipe(ZZMap(reps=24), backend, ANGLES, search)


@cache
def hardware_comparison(base):
    data, split, how = cart_case(base / "cart-data", recorded=True)
    return compared(data, how, split=split)
