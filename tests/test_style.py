import itertools

import numpy as np
import pytest
from matplotlib.colors import to_rgb

from fusionerr.rules.catalog import as_rule, rule_classes
from fusionerr.rules.function import Function

# What a dichromat sees of linear RGB (Viénot, Brettel and Mollon, 1999).
DICHROMATS = {
    "protanope": [[0.112, 0.888, 0], [0.112, 0.888, 0], [0.004, -0.004, 1]],
    "deuteranope": [[0.293, 0.707, 0], [0.293, 0.707, 0], [-0.022, 0.022, 1]],
}


def test_no_two_rules_share_a_marker():
    classes = [*rule_classes().values(), Function]
    assert len({cls.look.marker for cls in classes}) == len(classes)


@pytest.mark.parametrize("sight", DICHROMATS)
def test_the_usual_rules_differ_for_colour_blind_readers(sight):
    rules = ["single", "minimum", "average", "median", "vote"]
    linear = np.array([to_rgb(as_rule(rule).look.color) for rule in rules]) ** 2.2
    seen = np.clip(linear @ np.transpose(DICHROMATS[sight]), 0, 1) ** (1 / 2.2)
    assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(seen, 2)) > 0.15
