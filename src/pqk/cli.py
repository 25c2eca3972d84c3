"""The `pqk` command: arguments in, exit status out.

Workflows are imported only once the arguments are understood, so that `--help` is instant.
"""

import gc
import os
import sys
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from pqk import PQKError, __version__

STUDIES = {
    "run": "prepare, project, tune, test, diagnose, report and register",
    "compare": "repeated nested validation of quantum against classical, with a verdict",
    "project": "projections only: plan, submit, resume and collect",
}
EXAMPLES = """examples:
  pqk run                                 handwritten digits, offline
  pqk run experiment=cart                 IBM's 60-qubit CAR T-cell study, simulated exactly
  pqk run experiment=csv data.path=FILE data.target=COLUMN
  pqk run -m experiment=cart circuit.reps=4,8,12
  pqk compare experiment=cart_hardware
  pqk project experiment=cart backend=ibm backend.device=fake_fez
  pqk predict models:/pqk-digits/1 FILE

experiments: digits, digits_tutorial, cart, cart_hardware, cart_heisenberg, motifs,
  engineered, csv. `pqk run --show` lists every setting."""


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="pqk",
        description="Projected quantum kernels, from a table to a verdict and a served model.",
        epilog=EXAMPLES,
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"pqk {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add_command(name: str, job: str) -> ArgumentParser:
        return commands.add_parser(name, help=job, description=job)

    for name, job in STUDIES.items():
        study = add_command(name, job)
        study.epilog, study.formatter_class = EXAMPLES, RawDescriptionHelpFormatter
        study.add_argument("settings", nargs="*", metavar="SETTING=VALUE")
        study.add_argument("-m", "--multirun", action="store_true", help="sweep values a,b,c")
        study.add_argument("--config-dir", type=Path, help="a folder of your own config groups")
        study.add_argument("--show", action="store_true", help="print the settings and stop")

    predict = add_command("predict", "predictions for raw rows, as CSV on standard output")
    predict.add_argument("model", metavar="MODEL", help="such as models:/pqk-cart@champion")
    predict.add_argument("file", metavar="FILE", type=Path, help="CSV, TSV, Excel or Parquet")
    predict.add_argument(
        "--output", choices=("labels", "scores", "probabilities"), default="labels"
    )
    predict.add_argument("--encoding", default="utf-8-sig", help="of a text file, such as cp1252")
    predict.add_argument("--decimal", choices=("comma", "point"), help="if the file is ambiguous")
    predict.add_argument("--sheet", help="of an Excel workbook")

    fetch = add_command("fetch", "download and verify the published data into data/")
    fetch.add_argument("--digests", type=Path, metavar="FILE", help="also write the digests here")

    jobs = add_command("jobs", "list and cancel hardware jobs")
    jobs.add_argument("--store", type=Path, default=Path(".pqk"), help="default: .pqk")
    cancelling = jobs.add_mutually_exclusive_group()
    cancelling.add_argument("--cancel", nargs="+", default=[], metavar="JOB_ID")
    cancelling.add_argument("--cancel-all", action="store_true", help="every unfinished job")
    return parser


def parse(words: Sequence[str] | None) -> Namespace:
    parser = build_parser()
    arguments, rest = parser.parse_known_args(words)
    # argparse stops collecting settings at the first option, as in `a=1 -m b=2,3`.
    if arguments.command in STUDIES and not any(word.startswith("-") for word in rest):
        arguments.settings += rest
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    return arguments


def dispatch(arguments: Namespace) -> None:
    if arguments.command in STUDIES:
        from pqk.workflows.invocation import Invocation
        from pqk.workflows.launch import launch, show

        invocation = Invocation.typed(
            arguments.command, arguments.settings, arguments.config_dir, arguments.multirun
        )
        (show if arguments.show else launch)(invocation)
    elif arguments.command == "predict":
        from pqk.data.reader import FileFormat
        from pqk.workflows.predict import predict

        form = FileFormat(arguments.encoding, arguments.decimal, arguments.sheet)
        predict(arguments.model, arguments.file, arguments.output, form)
    elif arguments.command == "fetch":
        from pqk.workflows.fetch import fetch_published_data

        fetch_published_data(arguments.digests)
    else:
        from pqk.workflows.jobs import cancel_jobs, list_jobs

        if arguments.cancel or arguments.cancel_all:
            cancel_jobs(arguments.store, arguments.cancel, arguments.cancel_all)
        else:
            list_jobs(arguments.store)


def main(words: Sequence[str] | None = None) -> int:
    arguments = parse(words)
    try:
        dispatch(arguments)
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again when it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (PQKError, OSError) as error:
        print(f"pqk: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("pqk: interrupted; finished work is kept.", file=sys.stderr)
        return 130
    return 0


def program(words: Sequence[str] | None = None) -> NoReturn:
    """`main` as a process of its own."""
    # The libraries make a million long-lived objects. Scanning them for cycles, while they are
    # imported and again at exit, would take a third of a typical run.
    gc.set_threshold(100_000)
    status = main(words)
    gc.freeze()
    sys.exit(status)
