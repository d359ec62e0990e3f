"""The experiments that `fusionerr reproduce` runs, in the book's order."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from fusionerr.experiments import gallery, noise, ten_objects, voting
from fusionerr.experiments.results import Results, Track
from fusionerr.extras import require

THEORY: tuple[Callable[[], Results], ...] = (
    voting.table_4_1,
    voting.example_4_1,
    ten_objects.table_4_3,
    voting.example_4_2,
    voting.example_4_3,
    voting.example_4_4,
    noise.table_5_3,
    noise.table_5_4,
    gallery.surface,
    *(partial(gallery.picture, draw) for draw in gallery.FIGURES),
)


def program(everything: bool, letter: Path | None, track: Track) -> list[Results]:
    """The experiments, of which none has started: each runs as its results are asked for."""
    experiments = [experiment() for experiment in THEORY]
    if everything or letter is not None:
        # These load scikit-learn, which the theory does without.
        require("sklearn", "an experiment with trained classifiers")
        from fusionerr.experiments.letter import table_5_5

        experiments += trained(track) if everything else []
        experiments.append(table_5_5(letter, track))
    return experiments


def trained(track: Track) -> list[Results]:
    """What `reproduce --all` adds, but for the table that needs a file."""
    from fusionerr.experiments import (
        calibrated_svm,
        checkerboard,
        fish_labels,
        fish_supports,
        optimality,
        worked_examples,
    )

    return [
        worked_examples.examples_4_5_and_4_6(),
        fish_labels.figure_4_5(),
        optimality.table_4_8(),
        fish_labels.table_4_9(track),
        fish_labels.figure_4_6(),
        calibrated_svm.figure_5_2(),
        worked_examples.table_5_1(),
        worked_examples.example_5_3(),
        checkerboard.figure_5_7(),
        checkerboard.figure_5_8(track),
        worked_examples.example_5_6(),
        fish_supports.figure_5_16(track),
        fish_supports.figure_5_a1(),
    ]
