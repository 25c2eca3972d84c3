import sys

import pytest

from pqk.cli import parse
from tests.commands import pqk, shell

HEAVY = {"mlflow", "qiskit", "sklearn", "numba", "hydra", "pandas", "matplotlib", "numpy"}


@pytest.mark.parametrize("words", [["--help"], ["run", "--help"], ["--version"]])
def test_help_imports_nothing_heavy(tmp_path, words):
    done = shell(tmp_path, sys.executable, "-X", "importtime", "-m", "pqk", *words)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & HEAVY
    assert "pqk" in done.stdout


def test_the_sweep_flag_may_stand_between_settings():
    arguments = parse(["run", "a=1", "-m", "b=2,3"])
    assert (arguments.settings, arguments.multirun) == (["a=1", "b=2,3"], True)


def test_an_unknown_option_is_refused(capsys):
    with pytest.raises(SystemExit):
        parse(["run", "--sweep"])
    assert "--sweep" in capsys.readouterr().err


def test_an_error_is_one_line_and_a_failing_status(tmp_path, pqk_command):
    done = shell(tmp_path, *pqk_command, "run", "experiment=carts", check=False)
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1
    assert "Did you mean 'cart'?" in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_an_output_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "out").write_text("a file")
    outcome = pqk(tmp_path, "run")
    assert outcome.status == 1
    assert "'out'" in outcome.err
    assert (tmp_path / "out").read_text() == "a file"
