# The public names. Type checkers read this file, and so does `__init__.py`.

from fusionerr import extend as extend, plot as plot, symbols as symbols
from fusionerr.analysis import Report as Report, analyze as analyze
from fusionerr.exceptions import (
    NoFormula as NoFormula,
    Refusal as Refusal,
    Unreachable as Unreachable,
)
from fusionerr.models.base import Model as Model
from fusionerr.models.clipped import Clipped as Clipped
from fusionerr.models.dependent import (
    Joint as Joint,
    PatternOfFailure as PatternOfFailure,
    PatternOfSuccess as PatternOfSuccess,
)
from fusionerr.models.detectors import Detectors as Detectors
from fusionerr.models.mixture import Mixture as Mixture
from fusionerr.models.multiclass import Multiclass as Multiclass
from fusionerr.models.noises.cauchy import Cauchy as Cauchy
from fusionerr.models.noises.frozen import Noise as Noise
from fusionerr.models.noises.laplace import Laplace as Laplace
from fusionerr.models.noises.logistic import Logistic as Logistic
from fusionerr.models.noises.normal import Normal as Normal
from fusionerr.models.noises.uniform import Uniform as Uniform
from fusionerr.models.open_answers import OpenAnswers as OpenAnswers
from fusionerr.models.population import Population as Population
from fusionerr.models.scored import Scored as Scored
from fusionerr.models.soft_multiclass import SoftMulticlass as SoftMulticlass
from fusionerr.models.unequal import Confusions as Confusions, UnequalVoters as UnequalVoters
from fusionerr.models.unequal_normal import UnequalNormal as UnequalNormal
from fusionerr.models.voters import Voters as Voters
from fusionerr.rules.base import Rule as Rule
from fusionerr.rules.labels import (
    AtLeast as AtLeast,
    KOutOfN as KOutOfN,
    ThresholdVote as ThresholdVote,
    WeightedVote as WeightedVote,
)
from fusionerr.rules.soft import (
    GeneralizedMean as GeneralizedMean,
    OrderStatistic as OrderStatistic,
    TrimmedMean as TrimmedMean,
    WeightedAverage as WeightedAverage,
    WeightedProduct as WeightedProduct,
)
from fusionerr.rules.stopping import (
    FirstTo as FirstTo,
    FirstToLead as FirstToLead,
    UntilConfident as UntilConfident,
    UntilSettled as UntilSettled,
)
from fusionerr.simulation.estimate import Estimate as Estimate
from fusionerr.verbs.bounds import (
    Bounds as Bounds,
    matan_bounds as matan_bounds,
    moment_bounds as moment_bounds,
)
from fusionerr.verbs.compare import compare as compare
from fusionerr.verbs.detection import (
    DetectionPlan as DetectionPlan,
    detection_plan as detection_plan,
)
from fusionerr.verbs.diagnostics import repeated_tests as repeated_tests
from fusionerr.verbs.evaluate import (
    Outcome as Outcome,
    accuracy as accuracy,
    added_error as added_error,
    error as error,
    expected_size as expected_size,
    exponent as exponent,
    formula as formula,
    log_error as log_error,
    misclassification as misclassification,
    threshold_vote as threshold_vote,
)
from fusionerr.verbs.fuse import fuse as fuse, support as support
from fusionerr.verbs.simulate import Check as Check, simulate as simulate, verify as verify
from fusionerr.verbs.size import best_size as best_size, required_size as required_size
from fusionerr.verbs.solve import crossover as crossover, solve_for as solve_for

__version__: str
