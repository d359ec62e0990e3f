"""How often an ensemble is wrong, which fusion rule to use, and how many members it takes.

A model says how the members behave, a rule says how their outputs are fused, and every question
is a verb applied to the two.

>>> import fusionerr as fe
>>> round(fe.error("vote", fe.Voters(p=0.6, L=3)), 12)
0.352
"""

import gc as _gc
from importlib import import_module as _import_module
from typing import TYPE_CHECKING, Any

from fusionerr import migrations as _migrations  # noqa: F401

if TYPE_CHECKING:
    from fusionerr import extend, plot, symbols
    from fusionerr.analysis import Report, analyze
    from fusionerr.exceptions import NoFormula, Refusal, Unreachable
    from fusionerr.models.base import Model
    from fusionerr.models.clipped import Clipped
    from fusionerr.models.confusions import Confusions
    from fusionerr.models.detectors import Detectors
    from fusionerr.models.joint import Joint
    from fusionerr.models.mixture import Mixture
    from fusionerr.models.multiclass import Multiclass
    from fusionerr.models.noises.cauchy import Cauchy
    from fusionerr.models.noises.frozen import Noise
    from fusionerr.models.noises.laplace import Laplace
    from fusionerr.models.noises.logistic import Logistic
    from fusionerr.models.noises.normal import Normal
    from fusionerr.models.noises.uniform import Uniform
    from fusionerr.models.open_answers import OpenAnswers
    from fusionerr.models.patterns import PatternOfFailure, PatternOfSuccess
    from fusionerr.models.population import Population
    from fusionerr.models.scored import Scored
    from fusionerr.models.soft_multiclass import SoftMulticlass
    from fusionerr.models.unequal import UnequalVoters
    from fusionerr.models.unequal_normal import UnequalNormal
    from fusionerr.models.voters import Voters
    from fusionerr.rules.base import Rule
    from fusionerr.rules.labels import AtLeast, KOutOfN, ThresholdVote, WeightedVote
    from fusionerr.rules.soft import (
        GeneralizedMean,
        OrderStatistic,
        TrimmedMean,
        WeightedAverage,
        WeightedProduct,
    )
    from fusionerr.rules.stopping import FirstTo, FirstToLead, UntilConfident, UntilSettled
    from fusionerr.simulation.estimate import Estimate
    from fusionerr.verbs.bounds import Bounds, matan_bounds, moment_bounds
    from fusionerr.verbs.compare import compare
    from fusionerr.verbs.detection import DetectionPlan, detection_plan
    from fusionerr.verbs.diagnostics import repeated_tests
    from fusionerr.verbs.evaluate import (
        Outcome,
        accuracy,
        added_error,
        error,
        expected_size,
        exponent,
        formula,
        log_error,
        misclassification,
        threshold_vote,
    )
    from fusionerr.verbs.fuse import fuse, support
    from fusionerr.verbs.simulate import Check, simulate, verify
    from fusionerr.verbs.size import best_size, required_size
    from fusionerr.verbs.solve import crossover, solve_for

__version__ = "0.1.0"

__all__ = [
    "AtLeast",
    "Bounds",
    "Cauchy",
    "Check",
    "Clipped",
    "Confusions",
    "DetectionPlan",
    "Detectors",
    "Estimate",
    "FirstTo",
    "FirstToLead",
    "GeneralizedMean",
    "Joint",
    "KOutOfN",
    "Laplace",
    "Logistic",
    "Mixture",
    "Model",
    "Multiclass",
    "NoFormula",
    "Noise",
    "Normal",
    "OpenAnswers",
    "OrderStatistic",
    "Outcome",
    "PatternOfFailure",
    "PatternOfSuccess",
    "Population",
    "Refusal",
    "Report",
    "Rule",
    "Scored",
    "SoftMulticlass",
    "ThresholdVote",
    "TrimmedMean",
    "UnequalNormal",
    "UnequalVoters",
    "Uniform",
    "Unreachable",
    "UntilConfident",
    "UntilSettled",
    "Voters",
    "WeightedAverage",
    "WeightedProduct",
    "WeightedVote",
    "accuracy",
    "added_error",
    "analyze",
    "best_size",
    "compare",
    "crossover",
    "detection_plan",
    "error",
    "expected_size",
    "exponent",
    "extend",
    "formula",
    "fuse",
    "log_error",
    "matan_bounds",
    "misclassification",
    "moment_bounds",
    "plot",
    "repeated_tests",
    "required_size",
    "simulate",
    "solve_for",
    "support",
    "symbols",
    "threshold_vote",
    "verify",
]

# Each name loads on first use, so that a program pays only for the parts that it calls.
_NAMES = {
    "exceptions": ["NoFormula", "Refusal", "Unreachable"],
    "analysis": ["Report", "analyze"],
    "models.base": ["Model"],
    "models.clipped": ["Clipped"],
    "models.confusions": ["Confusions"],
    "models.detectors": ["Detectors"],
    "models.joint": ["Joint"],
    "models.mixture": ["Mixture"],
    "models.multiclass": ["Multiclass"],
    "models.noises.cauchy": ["Cauchy"],
    "models.noises.frozen": ["Noise"],
    "models.noises.laplace": ["Laplace"],
    "models.noises.logistic": ["Logistic"],
    "models.noises.normal": ["Normal"],
    "models.noises.uniform": ["Uniform"],
    "models.open_answers": ["OpenAnswers"],
    "models.patterns": ["PatternOfFailure", "PatternOfSuccess"],
    "models.soft_multiclass": ["SoftMulticlass"],
    "models.unequal_normal": ["UnequalNormal"],
    "models.unequal": ["UnequalVoters"],
    "models.population": ["Population"],
    "models.scored": ["Scored"],
    "models.voters": ["Voters"],
    "rules.base": ["Rule"],
    "rules.labels": ["AtLeast", "KOutOfN", "ThresholdVote", "WeightedVote"],
    "rules.soft": [
        "GeneralizedMean",
        "OrderStatistic",
        "TrimmedMean",
        "WeightedAverage",
        "WeightedProduct",
    ],
    "rules.stopping": ["FirstTo", "FirstToLead", "UntilConfident", "UntilSettled"],
    "simulation.estimate": ["Estimate"],
    "verbs.bounds": ["Bounds", "matan_bounds", "moment_bounds"],
    "verbs.compare": ["compare"],
    "verbs.detection": ["DetectionPlan", "detection_plan"],
    "verbs.diagnostics": ["repeated_tests"],
    "verbs.evaluate": [
        "accuracy",
        "added_error",
        "error",
        "expected_size",
        "exponent",
        "formula",
        "log_error",
        "misclassification",
        "Outcome",
        "threshold_vote",
    ],
    "verbs.fuse": ["fuse", "support"],
    "verbs.simulate": ["Check", "simulate", "verify"],
    "verbs.size": ["best_size", "required_size"],
    "verbs.solve": ["crossover", "solve_for"],
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name in ("combiners", "extend", "plot", "symbols"):
        return _import_module(f"fusionerr.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'fusionerr' has no attribute {name!r}")
    # A tenth of the import would go on searching sympy and scipy for garbage.
    collecting = _gc.isenabled()
    _gc.disable()
    try:
        globals()[name] = getattr(_import_module(f"fusionerr.{_HOMES[name]}"), name)
    finally:
        if collecting:
            _gc.enable()
    return globals()[name]


def __dir__() -> list[str]:
    return list(__all__)
