"""Trained combiners and whole ensembles as scikit-learn estimators, and ways to get supports.

>>> from fusionerr.combiners import WeightedVoteCombiner
>>> votes = [["a", "b", "b"], ["b", "a", "a"], ["a", "a", "b"], ["b", "b", "a"]]
>>> WeightedVoteCombiner().fit(votes, ["a", "b", "a", "b"]).predict([["a", "b", "b"]]).tolist()
['a']
"""

# ruff: noqa: E402
from fusionerr.extras import require as _require

_require("sklearn", "fusionerr.combiners")

from fusionerr.combiners.calibration import LogisticCalibrator
from fusionerr.combiners.dawid_skene import DawidSkeneCombiner
from fusionerr.combiners.estimates import (
    distance_weighted_estimate,
    laplace_estimate,
    m_estimate,
    softmax,
    ting_witten_estimate,
)
from fusionerr.combiners.fusion import FusionClassifier
from fusionerr.combiners.labels import BKSCombiner, NaiveBayesCombiner, WeightedVoteCombiner
from fusionerr.combiners.profiles import DecisionTemplatesCombiner, WeightedAverageCombiner
from fusionerr.combiners.regression import RegressionCombiner

__all__ = [
    "BKSCombiner",
    "DawidSkeneCombiner",
    "DecisionTemplatesCombiner",
    "FusionClassifier",
    "LogisticCalibrator",
    "NaiveBayesCombiner",
    "RegressionCombiner",
    "WeightedAverageCombiner",
    "WeightedVoteCombiner",
    "distance_weighted_estimate",
    "laplace_estimate",
    "m_estimate",
    "softmax",
    "ting_witten_estimate",
]
