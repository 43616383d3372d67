"""Work on every core."""

from threading import Barrier, Event

import pytest

from focusrange.processing.imaging.threads import in_parallel


def test_a_slow_item_holds_up_no_other_and_keeps_its_place():
    last_done = Event()

    def work(number):
        if number == 0:
            assert last_done.wait(30)
        if number == 19:
            last_done.set()
        return -number

    assert in_parallel(work, range(20), cores=2) == [-number for number in range(20)]


def test_the_earliest_item_s_error_is_raised_and_no_more_are_begun():
    begun, both = [], Barrier(2, timeout=30)

    def fail(number):
        begun.append(number)
        both.wait()
        raise ValueError(f"item {number}")

    with pytest.raises(ValueError, match="item 0"):
        in_parallel(fail, range(20), cores=2)
    assert sorted(begun) == [0, 1]
