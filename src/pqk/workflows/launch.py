"""From an invocation to its run or its sweep."""

from pqk.workflows.compose import as_yaml, compose, first_member
from pqk.workflows.invocation import Invocation


def show(invocation: Invocation) -> None:
    values = compose(first_member(invocation) if invocation.is_sweep else invocation)
    print(as_yaml(values), end="")


def launch(invocation: Invocation) -> None:
    # Composed before the heavy imports, so that a mistyped setting is refused at once.
    values = compose(first_member(invocation) if invocation.is_sweep else invocation)
    if invocation.is_sweep:
        from pqk.workflows.sweep import sweep

        sweep(invocation, values)
    else:
        from pqk.workflows.tracked import run_alone

        run_alone(invocation, values)
