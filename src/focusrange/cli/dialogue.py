"""The guided calibration, as questions on a terminal."""

from pathlib import Path

import click

from focusrange.calibration.session import Session
from focusrange.cli.progress_bar import progress_bar
from focusrange.errors import InputError
from focusrange.io.lengths import Cell, lengths_mm

HELP = """\
Place the target, then type its distance from the front of the lens, in mm. Or type:
  redo N [MM]  to sweep point N again     fix N MM  to correct its distance
  drop N       to remove it               list      to see every point
  done         to finish
Each point is saved as it is taken, so you can stop at any time and go on later."""


def guide(session: Session, ask: bool, quiet: bool) -> None:
    """Return when the operator is done. The simulator needs no operator."""
    if session.calibration.points:
        click.echo(f"Going on from {session.path}.")
        _list(session)
    if session.bench.rig.simulator and not ask:
        for _ in range(2 * session.wanted):  # a point that is left out is asked for again
            if (distance_mm := session.advice().distance_mm) is not None:
                _take(session, distance_mm, None, quiet=True)
        return
    click.echo(HELP)
    while True:
        try:
            line = input(f"\n{session.advice().text}\n> ").strip()
        except EOFError:
            return
        try:
            if line.lower() in ("done", "quit", "q") and session.calibration.fitted:
                return
            _obey(session, line, quiet)
        except InputError as error:
            click.echo(str(error), err=True)


def _obey(session: Session, line: str, quiet: bool) -> None:
    match line.lower().split(maxsplit=2):
        case ["list"]:
            _list(session)
        case ["drop", number] if number.isdecimal():
            session.drop(int(number) - 1)
            _list(session)
        case ["fix", number, typed] if number.isdecimal():
            session.retype(int(number) - 1, _millimetres(typed))
            _list(session)
        case ["redo", number, typed] if number.isdecimal():
            _take(session, _millimetres(typed), int(number) - 1, quiet)
        case ["redo", number] if number.isdecimal():
            _take(session, session.point(int(number) - 1).distance_mm, int(number) - 1, quiet)
        case [word, *_] if not word[0].isalpha():
            _take(session, _millimetres(line), None, quiet)
        case _:
            click.echo(HELP)


def _take(session: Session, distance_mm: float, redo: int | None, quiet: bool) -> None:
    with progress_bar(quiet) as progress:
        taken = session.take(distance_mm, redo, progress)
    fit = session.calibration.fit
    # A new point can show that an earlier one is wrong.
    for index in range(len(session.calibration.points)):
        if index == taken or (fit and not fit.residuals[index].used):
            click.echo(session.describe(index))


def _list(session: Session) -> None:
    for index in range(len(session.calibration.points)):
        click.echo(session.describe(index))


def _millimetres(typed: str) -> float:
    try:
        return lengths_mm(Path(), [Cell(1, typed)])[0]
    except InputError as error:
        raise InputError(str(error).partition("line 1: ")[2]) from None
