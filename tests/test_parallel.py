import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pqk.events import Note, emit, listening, silenced
from pqk.parallel import in_threads, thread_count


@given(st.lists(st.integers()))
def test_results_keep_their_order(numbers):
    assert list(in_threads(lambda n: n * n, numbers)) == [n * n for n in numbers]


def test_nested_work_stays_on_its_thread():
    def outer(_):
        return thread_count(), set(in_threads(lambda _: threading.get_ident(), range(8)))

    for threads, idents in in_threads(outer, range(4)):
        assert (threads, len(idents)) == (1, 1)


def test_an_error_stops_the_work_that_is_left():
    started = []

    def work(number):
        started.append(number)
        return np.ones(1)[number]

    with pytest.raises(IndexError):
        list(in_threads(work, range(10_000)))
    assert len(started) <= 2 * thread_count() + 2


def test_threads_report_to_the_callers_listeners_unless_silenced():
    heard = []
    with listening(heard.append):
        list(in_threads(lambda text: emit(Note(text)), "ab"))
        with silenced():
            list(in_threads(lambda text: emit(Note(text)), "cd"))
    assert sorted(note.text for note in heard) == ["a", "b"]
