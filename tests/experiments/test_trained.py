import numpy as np
import pytest

from fusionerr.experiments import fish, svms, worked_examples


def table(results):
    (listing,) = results
    return {name: cells for name, *cells in listing.rows}


def test_the_fish_has_888_of_2500_points_and_noise_flips_an_exact_count():
    points, labels = fish.POINTS, fish.FISH
    assert (points.shape, labels.sum()) == ((2500, 2), 888)
    assert (fish.with_noise(0.35, np.random.default_rng(0)) != labels).sum() == 875


def test_random_lines_are_turned_to_be_no_worse_than_chance():
    votes = fish.Lines.draw(50, fish.FISH, np.random.default_rng(0)).votes()
    assert (votes == fish.FISH[:, None]).mean(axis=0).min() >= 0.5


def test_each_mean_of_table_4_9_is_within_1_5_points_of_the_books():
    means = [cells[1].ours for cells in table(fish.table_4_9()).values()]
    assert means == pytest.approx([64.48, 59.91, 68.53, 69.63, 75.21, 94.42], abs=1.5)


def test_each_combiner_is_optimal_exactly_where_table_4_8_marks_it():
    excess = np.array([cells[:4] for cells in table(worked_examples.table_4_8()).values()])
    assert (excess == 0).tolist() == np.tri(4, dtype=bool).tolist()


@pytest.mark.parametrize(
    ("example", "misprinted"),
    [
        (worked_examples.examples_4_5_and_4_6, []),
        (worked_examples.table_5_1, ["Ting and Witten", "by distance"]),
        (worked_examples.example_5_3, []),
        (worked_examples.example_5_6, []),
    ],
)
def test_the_worked_examples_have_the_books_digits_but_for_its_misprints(example, misprinted):
    differ = [
        name
        for name, cells in table(example()).items()
        if any(str(cell) != f"{cell.book} ({cell.book})" for cell in cells)
    ]
    assert differ == misprinted


def test_the_checkerboard_is_its_definition_in_complex_numbers():
    points, labels = svms.checkerboard(500, np.random.default_rng(0))
    turned = (points @ [1, 1j]) * np.exp(-1j * np.pi / 3) / 0.5
    assert labels.tolist() == ((np.ceil(turned.real) + np.floor(turned.imag)) % 2).tolist()


def test_the_same_seeds_give_the_same_errors_far_below_chance():
    errors = svms._errors(0)
    assert errors == svms._errors(0)
    assert max(errors) < 0.15


def test_the_winners_of_figure_5_16_are_the_books():
    scores = {name: cells[0] for name, cells in table(fish.figure_5_16(runs=1)).items()}
    ranked = sorted(scores, key=scores.get)
    assert ranked[0] == "minimum"
    assert set(ranked[-3:]) == {"LDC", "ridge regression", "SVM"}


def test_the_calibrated_svm_lies_near_the_true_posterior():
    rows = table(svms.figure_5_2())
    assert 0 < rows["fitted link"][0] < 0.06
    assert 0 < rows["logistic link (eq. 5.9)"][0] < 0.06
