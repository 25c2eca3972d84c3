from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pqk import PQKError
from pqk.analysis.nested import Comparing
from pqk.backends import AerBackend, ExactBackend, IBMBackend, RecordedBackend
from pqk.data.cart import Cart
from pqk.data.preprocessing import Preprocessing
from pqk.data.user_table import UserTable
from pqk.learn.tuning import Search
from pqk.workflows.compose import compose
from pqk.workflows.config import parse_config
from pqk.workflows.invocation import Invocation
from tests.commands import ROOT, pqk

CSV = ("experiment=csv", "data.path=t.csv", "data.target=y")


def configure(*words, config_dir=None):
    invocation = Invocation.typed("run", words, config_dir)
    return parse_config(compose(invocation), invocation)


@pytest.mark.parametrize("name", sorted(p.stem for p in (ROOT / "conf/experiment").iterdir()))
def test_every_preset_is_named_for_its_file(name):
    assert configure(f"experiment={name}", *CSV[1:] * (name == "csv")).general.name == name


def test_the_command_line_and_python_share_their_defaults():
    config = configure(*CSV)
    assert config.source == UserTable(path="t.csv", target="y")
    assert (config.recipe.preprocessing, config.recipe.search) == (
        Preprocessing(),
        Search(probabilities=True),
    )
    assert config.comparing == Comparing()
    assert config.recipe.projector.backend.backend == ExactBackend()
    assert configure("experiment=cart").source == Cart()
    assert configure("backend=recorded").recipe.projector.backend == RecordedBackend()
    aer, ibm = (configure(f"backend={kind}").recipe.projector.backend for kind in ("aer", "ibm"))
    assert aer == AerBackend(store=aer.store)
    assert ibm == replace(IBMBackend(), store=ibm.store, invocation=ibm.invocation)


@pytest.mark.parametrize("experiment", ["digits", "cart", "cart_heisenberg"])
@pytest.mark.parametrize("circuit", ["zz", "pauli", "heisenberg", "chebyshev"])
def test_any_circuit_fits_any_preset(experiment, circuit):
    config = configure(f"experiment={experiment}", f"circuit={circuit}")
    assert type(config.recipe.projector.circuit).__name__.lower() == f"{circuit}map"


@given(st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1))
@example("Größe, (cm) [2024]")
@example("${oc.env:HOME}")
@example("a\\${b}\\")
@example("123e45")
@example("~/a=b.csv")
def test_names_arrive_as_typed(name):
    name = f"{name}."
    source = configure(
        CSV[0], f"data.path={name}", f"data.target={name}", f"data.drop={name}"
    ).source
    assert (source.path, source.target, source.drop) == (name, name, (name,))


def test_lists_of_names():
    source = configure(*CSV, 'data.drop=[Patient ID, "a,b",2024]', "data.categorical=[]").source
    assert (source.drop, source.categorical) == (("Patient ID", "a,b", "2024"), ())


def test_a_tilde_means_the_home_folder():
    assert configure("store.folder=~/results").store.folder == Path.home() / "results"


def test_a_broken_interpolation_in_a_name_is_only_text(tmp_path):
    assert "target: cost ${" in pqk(tmp_path, "run", "--show", *CSV, "data.target=cost ${").out


def test_one_value_serves_as_a_list():
    search = configure("search.C=3", "search.gamma=scale").recipe.search
    assert (search.C, search.gamma) == ((3.0,), ("scale",))


def test_automatic_tuning_keeps_what_was_typed():
    tuning = configure(*CSV, "circuit.layers=5").recipe.circuit_search
    assert (tuning.depth, tuning.bandwidth) == ((), None)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("experiment=cart circuit.rep=3", "Did you mean 'circuit.reps'"),
        ("sed=3", "Did you mean 'seed'"),
        ("circuit=heisenburg", "Did you mean 'heisenberg'"),
        ("circuit=zz circuit.reps=many", "circuit.reps is 'many', but it should be a valid int"),
        ("search.folds=2.5", "search.folds is 2.5"),
        ("search.C=[1,x]", "search.C is"),
        ("preprocessing.encoder=onehot", "'one-hot' or 'binary'"),
        ("tuning.alignment.steps=-1", "steps must be a whole number"),
        ("+search.fold=3", "no setting 'search.fold'"),
        ("+circuit.foo=3", "no setting 'circuit.foo'"),
        ("+foo.bar=3", "no setting 'foo'"),
        ("compare=3", "compare is a group of settings"),
        ("seed=1,2", "Add -m"),
        ("seed=-1", "seed is -1"),
        ("seed=(", "Cannot read the setting seed="),
        ("cart", "NAME=VALUE"),
        ("~circuit.bandwidth", "NAME=VALUE"),
        ("circuit=null", "must be a string"),
        ("name=../up", "name is '../up'"),
        ("circuit=file", "circuit.path needs a value"),
        ("experiment=csv", "data.path=F"),
        ("registry.alias=latest", "alias 'latest'"),
    ],
)
def test_a_bad_setting_is_named(words, message):
    with pytest.raises(PQKError) as refusal:
        configure(*words.split())
    assert message in str(refusal.value)
    assert "\n" not in str(refusal.value)


def limit_of(*words, **options):
    return configure("backend=ibm", *words, **options).recipe.projector.backend.max_qpu_minutes


def test_only_a_typed_number_authorises_spending(tmp_path, monkeypatch):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment/rich.yaml").write_text(
        "# @package _global_\nname: rich\nbackend: {max_qpu_minutes: 500}\n"
    )
    assert limit_of() is None
    assert limit_of("experiment=rich", config_dir=tmp_path) is None
    assert limit_of("experiment=rich", "backend.max_qpu_minutes=2.5", config_dir=tmp_path) == 2.5
    for value in ("${oc.env:LIMIT}", "1,2", "inf", "nan", "-1", "9" * 400):
        with pytest.raises(PQKError, match="one number"):
            limit_of(f"backend.max_qpu_minutes={value}")
    monkeypatch.setenv("DVC_STAGE", "project")
    with pytest.raises(PQKError, match="under DVC"):
        limit_of("backend.max_qpu_minutes=5")


def test_the_repeating_command_spends_nothing():
    invocation = Invocation.typed("run", ["data.target=a b", "backend.max_qpu_minutes=9"])
    assert str(invocation) == "pqk run 'data.target=a b'"


def test_a_users_folder_builds_on_our_presets(tmp_path):
    (tmp_path / "my conf/experiment").mkdir(parents=True)
    (tmp_path / "my conf/experiment/shallow.yaml").write_text(
        "# @package _global_\ndefaults: [cart, _self_]\nname: shallow\ncircuit: {reps: 4}\n"
    )
    shown = pqk(tmp_path, "run", "--config-dir", "my conf", "experiment=shallow", "--show").out
    assert "reps: 4" in shown
    assert "threshold: 0.62" in shown
