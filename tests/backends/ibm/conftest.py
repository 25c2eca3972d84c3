from tests.backends.ibm.fixtures import clock, events, ibm, store

__all__ = ["clock", "events", "ibm", "store"]
