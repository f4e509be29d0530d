"""A program that reads and resets its own regions."""

import errno

import pytest


def lines(sh, *words):
    return dict(line.split(" ", 1) for line in sh.run(*words).stdout.splitlines())


@pytest.mark.parametrize("tool, started", [
    ([], 0), (["env", "TACHO_EVENTS=page-faults"], -errno.EBUSY),
    (["tacho", "stat", "-e", "page-faults"], -errno.EBUSY)], ids=["asked", "alone", "stat"])
def test_a_program_reads_its_regions(anyone, tool, started):
    found = lines(anyone, *tool, anyone.workload("own_counts"), "page-faults")
    assert found.pop("event").startswith("page-faults")
    assert found == {
        "start": str(started), "read": "work 2 30", "unknown": str(-errno.ENOENT),
        "closed": str(-errno.ENOENT), "peek": "work 2 7", "reset": str(-errno.EBUSY),
        "main": "work 3 37", "worker": "work 1 40"}


@pytest.mark.parametrize("tool, events", [([], []), ([], ["no-such-event"]),
                                          (["tacho", "record"], ["page-faults"])])
def test_there_is_nothing_to_read_unless_regions_are_counted(sh, tool, events):
    found = lines(sh, *tool, sh.workload("own_counts"), *events)
    assert found["read"] == found["peek"] == str(-errno.ENODATA)
    assert found.get("start") != "0" and "main" not in found
