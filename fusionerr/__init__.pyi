# The public names. Type checkers read this file, and so does `__init__.py`.

from . import extend as extend, plot as plot, symbols as symbols
from .analysis import Report as Report, analyze as analyze
from .exceptions import NoFormula as NoFormula, Refusal as Refusal, Unreachable as Unreachable
from .models.base import Model as Model
from .models.clipped import Clipped as Clipped
from .models.dependent import (
    Joint as Joint,
    PatternOfFailure as PatternOfFailure,
    PatternOfSuccess as PatternOfSuccess,
)
from .models.detectors import Detectors as Detectors
from .models.mixture import Mixture as Mixture
from .models.multiclass import Multiclass as Multiclass
from .models.noises.cauchy import Cauchy as Cauchy
from .models.noises.frozen import Noise as Noise
from .models.noises.laplace import Laplace as Laplace
from .models.noises.logistic import Logistic as Logistic
from .models.noises.normal import Normal as Normal
from .models.noises.uniform import Uniform as Uniform
from .models.open_answers import OpenAnswers as OpenAnswers
from .models.population import Population as Population
from .models.scored import Scored as Scored
from .models.soft_multiclass import SoftMulticlass as SoftMulticlass
from .models.unequal import Confusions as Confusions, UnequalVoters as UnequalVoters
from .models.unequal_normal import UnequalNormal as UnequalNormal
from .models.voters import Voters as Voters
from .rules.base import Rule as Rule
from .rules.labels import (
    AtLeast as AtLeast,
    KOutOfN as KOutOfN,
    ThresholdVote as ThresholdVote,
    WeightedVote as WeightedVote,
)
from .rules.soft import (
    GeneralizedMean as GeneralizedMean,
    OrderStatistic as OrderStatistic,
    TrimmedMean as TrimmedMean,
    WeightedAverage as WeightedAverage,
    WeightedProduct as WeightedProduct,
)
from .rules.stopping import (
    FirstTo as FirstTo,
    FirstToLead as FirstToLead,
    UntilConfident as UntilConfident,
    UntilSettled as UntilSettled,
)
from .simulation.estimate import Estimate as Estimate
from .verbs.bounds import (
    Bounds as Bounds,
    matan_bounds as matan_bounds,
    moment_bounds as moment_bounds,
)
from .verbs.compare import compare as compare
from .verbs.detection import DetectionPlan as DetectionPlan, detection_plan as detection_plan
from .verbs.diagnostics import repeated_tests as repeated_tests
from .verbs.evaluate import (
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
from .verbs.fuse import fuse as fuse, support as support
from .verbs.simulate import Check as Check, simulate as simulate, verify as verify
from .verbs.size import best_size as best_size, required_size as required_size
from .verbs.solve import crossover as crossover, solve_for as solve_for

__version__: str
