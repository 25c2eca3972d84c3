"""A backend that simulates exactly and keeps a list of what it was asked."""

from dataclasses import dataclass

from pqk.backends.exact import ExactBackend


def spy_backend(*, simulated):
    """Return the backend and its list, which gains the number of rows of each request."""
    requests = []

    @dataclass(frozen=True)
    class Runner:
        exact: object

        def plan(self, rows, origin=None):
            return self.exact.plan(rows, origin)

        def project(self, rows, origin=None):
            requests.append(len(rows))
            return self.exact.project(rows, origin)

    class Spy:
        name = "spy"

        def prepare(self, encoding, observables):
            return Runner(ExactBackend().prepare(encoding, observables))

    Spy.simulated = simulated
    return Spy(), requests
