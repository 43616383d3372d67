"""What a type checker must make of the public names. `mypy` checks this file; nothing runs it.

Each `type: ignore` marks a mistake. If mypy stops catching one, it reports the mark as unused.
"""

from typing import assert_type

import focusrange


def right_calls_have_types() -> None:
    result = focusrange.process("frames", step_mm=0.1)
    assert_type(result, focusrange.Result)
    assert_type(result.objects[0].depth, float)
    assert_type(focusrange.capture("simulator", "scan"), focusrange.Scan)
    with focusrange.calibration_session("simulator", "lens.json", optics="lens") as session:
        assert_type(session.finish(), focusrange.Calibration)


def mistakes_are_caught() -> None:
    focusrange.proces(stepmm="a")  # type: ignore[attr-defined]
    focusrange.process("frames", stepmm=0.1)  # type: ignore[call-arg]
    focusrange.process("frames", step_mm="a")  # type: ignore[arg-type]
    focusrange.calibrate("targets.csv", square=10)  # type: ignore[call-arg]
