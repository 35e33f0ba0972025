"""From what a user calls a protocol, a system or a condition, to a run's cells."""

from speakerbench.errors import InputError, suggestion
from speakerbench.results.record import STAGES, Cell
from speakerbench.stats.findings import Analysis
from speakerbench.stats.grid import CellGrid


def grids_named(analysis: Analysis, protocol: str | None) -> list[CellGrid]:
    """All of them, if none is named."""
    return list(analysis.grids.values()) if protocol is None else [analysis.grid(protocol)]


def grid_named(analysis: Analysis, protocol: str | None) -> CellGrid:
    """A run that has several needs the name."""
    grid, *others = grids_named(analysis, protocol)
    if others:
        raise InputError(f"The run has several protocols. Name one: {'; '.join(analysis.grids)}.")
    return grid


def system_named(analysis: Analysis, name: str) -> str:
    """By its name, or by enough of its methods to tell it apart, as in `mfcc / gmm`."""
    systems = {system.name: system for system in analysis.record.systems}
    if name in systems:
        return name
    wanted = {"".join(part.split()) for part in name.split("/")}
    fitting = [
        own
        for own, system in systems.items()
        if wanted <= {"".join(getattr(system, stage).split()) for stage in STAGES} - {""}
    ]
    if len(fitting) > 1:
        raise InputError(f"'{name}' is in several systems. Name one: {'; '.join(fitting)}.")
    if not fitting:
        raise InputError(f"There is no system '{name}'. {suggestion(name, systems)}")
    return fitting[0]


def own_cells(
    analysis: Analysis, protocol: str | None, system: str | None, condition: str | None
) -> list[Cell]:
    """Those of one protocol and one system, which is by default its leader."""
    label, board = grid_named(analysis, protocol).protocol, analysis.leaderboard
    leader = str(board.loc[board["protocol"] == label, "system"].iloc[0])
    return cells_named(analysis, label, leader if system is None else system, condition)


def cells_named(
    analysis: Analysis, protocol: str | None, system: str | None, condition: str | None
) -> list[Cell]:
    """The cells that have scores. None stands for all."""
    grids = grids_named(analysis, protocol)
    name = None if system is None else system_named(analysis, system)
    labels = [each.label for each in analysis.record.conditions]
    if condition not in (None, *labels):
        raise InputError(
            f"There is no condition '{condition}'. {suggestion(str(condition), labels)}"
        )
    cells = [
        cell
        for grid in grids
        for cell in grid.cells.values()
        if name in (None, cell.system) and condition in (None, cell.condition)
    ]
    if not (scored := [cell for cell in cells if cell.status == "ok"]):
        why = cells[0].reason if cells else "It was not run."
        raise InputError(f"There are no scores of {name or 'any system'} there. {why}")
    return scored
