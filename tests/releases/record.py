"""Write down what a release answers, for `test_releases.py` to hold later commits to.

At a release, run `python -m tests.releases.record COMMIT`. A record is never written twice.
"""

import base64
import dataclasses
import json
import math
import pickle
import sys
import tempfile
import warnings
import zlib
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path

import mpmath
import numpy as np
import sympy
import sympy.stats
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from typer.testing import CliRunner

import fusionerr as fe
from fusionerr import combiners
from fusionerr.cli import app

FOLDER = Path(__file__).parent

# Thirty items, four members and three classes, made without a generator that could change.
PROFILES = (np.arange(360).reshape(30, 4, 3) ** 2 % 11 + 1) / 12
LABELS = np.array(list("abc"))[PROFILES.argmax(axis=2)]
Y = np.array(list("abc"))[PROFILES[:, :2].sum(axis=1).argmax(axis=1)]
X = PROFILES[:, :2].reshape(30, -1)
MATRICES = [
    [[0.9, 0.1, 0.0], [0.1, 0.8, 0.1], [0.0, 0.3, 0.7]],
    [[0.6, 0.2, 0.2], [0.4, 0.5, 0.1], [0.5, 0.1, 0.4]],
]

MODELS = [
    *(f"Normal(0.6, 0.3, {L}, {rho})" for L in (4, 5) for rho in (0, 0.3)),
    *("Normal(0.9, 0.02, 5)", "Normal(0.2, 0.05, 4)", "Normal(0.6, 0.3, 4, -0.2)"),
    *("Normal(0.6, 0.3, 4, 1)", "Normal([0.4, 0.7], 0.3, [[3], [4]])"),
    *("Uniform(0.6, 0.4, 4)", "Uniform(0.7, 0.2, 5)", "Uniform(0.3, 0.6, 5)"),
    *("Laplace(0.7, 0.2, 4)", "Logistic(0.7, 0.2, 4)", "Cauchy(0.7, 0.2, 4)"),
    *("Noise(stats.t(3, scale=0.2), 0.7, 4)", "Noise(stats.beta(2, 3, -0.2, 0.5), 0.55, 5)"),
    *("Clipped(Normal(0.6, 0.5, 4))", "Clipped(Uniform(0.6, 1, 4))"),
    *("Clipped(Laplace(0.7, 0.3, 5))", "Clipped(Normal(0.6, 0.5, 5, 0.3))"),
    *(f"Voters({p}, 4, {rho})" for p in (0.3, 0.5, 0.7) for rho in (0, 0.2)),
    *("Voters(0.7, 5, 1)", "Voters(0.7, 10001)", "Voters(Fraction(2, 3), 5)", "Voters(1, 4)"),
    "Voters([0.6, 0.9], 4, [[0], [0.1]])",
    *(f"PatternOf{kind}({p}, 5)" for kind in ("Success", "Failure") for p in (0.3, 0.55, 0.9)),
    *("UnequalVoters([0.9, 0.6, 0.6, 0.3])", "UnequalVoters([0.9, 0.9, 0.6, 0.6, 0.6])"),
    *("Multiclass([0.4, 0.3, 0.2, 0.1], 4)", "Multiclass([0.4, 0.3, 0.3], 41)"),
    *("Multiclass([0.7, 0.3], 4)", "Multiclass([0.7, 0, 0.3], 5)"),
    "Confusions(MATRICES * 2, [0.5, 0.3, 0.2])",
    "Confusions([[[0.9, 0.1], [0.3, 0.7]], [[0.6, 0.4], [0.2, 0.8]]] * 2, [0.3, 0.7])",
    "Joint({'1100': 0.3, '1011': 0.3, '0111': 0.2, '0001': 0.1, '0000': 0.1})",
]
STORED = [
    *("Noise(stats.norm(0, 0.2), 0.7, 5)", "Noise(stats.Normal(mu=0, sigma=0.2), 0.7, 5)"),
    "Noise(stats.Mixture([stats.Uniform(a=-0.3, b=0.3), stats.Normal(sigma=0.4)]), 0.6, 3)",
    "Noise(stats.rv_histogram(([1, 3, 2], [-0.4, -0.1, 0.1, 0.3]), density=False), 0.6, 3)",
    *("OpenAnswers(0.4, 0.3, 7)", "OpenAnswers(0.4, 0.3, 5, rho=0.2, blank=0.1)"),
    *("UnequalNormal(0.6, [0.2, 0.3, 0.4])", "UnequalNormal(0.6, [0.2, 0.3, 0.4], rho=0.2)"),
    "UnequalNormal(0.6, [0.2, 0.3], biases=[0.1, -0.05], rho=[[1, 0.3], [0.3, 1]])",
    "SoftMulticlass([0.5, 0.3, 0.2], Normal(sigma=0.2, L=5))",
    "SoftMulticlass([0.5, 0.3, 0.2], Noise(stats.t(3, scale=0.2), L=3))",
    "Mixture([Voters(0.9), Voters(0.4)], [0.7, 0.3], L=5)",
    "Mixture([Multiclass([0.5, 0.3, 0.2]), OpenAnswers(0.4, 0.3)], L=5)",
    "Population(Voters(L=5), p=stats.beta(4, 2))",
    "Population(Voters(L=5), p=stats.uniform(0.4, 0.5))",
    "Population(Voters(L=5), p=[0.4, 0.7, 0.9])",
    "Population(Voters(L=5), p=sympy.stats.Beta('x', 4, 2))",
    "Population(Normal(L=3), p=stats.beta(4, 2), sigma=[0.1, 0.3])",
    "Population(Normal(p=0.6, L=3), sigma=stats.lognorm(0.5, scale=0.2))",
    "Scored(Voters(0.6, 5), right=stats.norm(1), wrong=stats.norm())",
    *("Voters(L=5)", "Normal(sympy.Symbol('q'), 0.3, 5)", "Voters(0.6, math.inf, 0.1)"),
    "UnequalVoters(sympy.symbols('a b c'))",
]
STORED_RULES = [
    *("FirstTo(3)", "FirstToLead(2)", "UntilConfident(0.9)", "UntilSettled()", "WeightedAverage()"),
    "WeightedVote([sympy.log(2), Fraction(1, 3), 0.5])",
]
#: Models as JSON files hold them. Each leaves out L.
FILES = [
    {"name": "normal", "p": "3/5", "sigma": 0.3, "rho": 0.2},
    {"name": "Multiclass", "shares": ["1/2", 0.3, 0.2]},
    {"name": "noise", "distribution": "t:3,scale=0.2", "p": 0.7},
    {"name": "open_answers", "p": 0.4, "agreement": 0.3, "blank": 0.1},
    {"name": "clipped", "model": {"name": "uniform", "p": 0.6, "b": 0.8}},
    {"name": "population", "model": {"name": "normal", "sigma": 0.2}, "p": "beta:2,1"},
    {"name": "population", "model": {"name": "voters"}, "p": [0.4, 0.7, 0.9]},
    {"name": "scored", "model": {"name": "voters", "p": 0.6}, "right": "norm:2", "wrong": "norm"},
    {
        "name": "soft_multiclass",
        "posteriors": [0.5, 0.3, 0.2],
        "noise": {"name": "laplace", "scale": 0.2},
    },
    {
        "name": "mixture",
        "models": [{"name": "voters", "p": 0.9}, {"name": "voters", "p": 0.4}],
        "weights": [0.7, 0.3],
    },
]
RULES = [
    *map(repr, ("single", "minimum", "maximum", "average", "average_clt", "median", "product")),
    *map(repr, ("vote", "majority", "oracle", "naive_bayes")),
    *("AtLeast(2)", "ThresholdVote(0.3)", "ThresholdVote(0.75, reject='?')", "WeightedVote()"),
    *("WeightedVote([3, 1, 1, 1])", "WeightedVote([2, -1, 1, 0])", "TrimmedMean(0.5)"),
    *("WeightedAverage([1, 2, 3, 4])", "GeneralizedMean(2)", "GeneralizedMean(-math.inf)"),
    *("WeightedProduct([1, 2, 1, 0], [0.5, 0.3, 0.2])", "np.ptp"),
]
GROWING = [
    *("Normal(0.6, 0.3)", "Normal(0.6, 0.3, rho=0.2)", "Uniform(0.6, 0.3)", "Laplace(0.7, 0.2)"),
    *("Cauchy(0.7, 0.2)", "Clipped(Normal(0.7, 0.2, rho=0.2))", "Clipped(Uniform(0.7, 0.5))"),
    *("Voters(0.7)", "Voters(0.3)", "Voters(0.7, rho=0.1)", "Voters(1, rho=0.1)"),
    *("PatternOfSuccess(0.55)", "PatternOfFailure(0.9)", "Multiclass([0.5, 0.3, 0.2])"),
]
ESTIMATORS = [
    *(f"combiners.{name}Combiner(random_state=0)" for name in ("BKS", "NaiveBayes")),
    *(f"combiners.{name}Combiner(random_state=0)" for name in ("WeightedVote", "Regression")),
    *(f"combiners.{n}Combiner(random_state=0)" for n in ("WeightedAverage", "DecisionTemplates")),
    "combiners.DecisionTemplatesCombiner(metric='symmetric_difference', random_state=0)",
    "combiners.RegressionCombiner(loss='logistic', random_state=0)",
]
STAGES = [
    *map(repr, ("single", "vote", "majority", "median", "product", "naive_bayes")),
    *("ThresholdVote(1, reject='?')", "WeightedVote([2, 1])", "WeightedVote()", "np.median"),
    *("TrimmedMean(0.5)", "combiners.DecisionTemplatesCombiner()", "GaussianNB()"),
]
COMMANDS = [
    "error normal --p 0.6 --sigma 0.3 --L 3,4",
    "error multiclass --shares 0.5,0.3,0.2 --L 6 --rule threshold_vote:0.4",
    "error uniform --p 0.6 --b 0.7 --L 3 --clipped --digits 20 --rule minimum",
    "size voters --p 0.5,0.6 --error 0.1",
    "bounds --p 0.6 --L 3 --rho 0.1",
]


def command(line):
    return json.loads(CliRunner().invoke(app, [*line.split(), "--format", "json"]).stdout)


def opened(content):
    """Each usual rule's error under the model that a JSON file holds."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model.json")).write_text(json.dumps(content))
        return {row["rule"]: row["error"] for row in command(f"error {path} --L 3")}


def outcome(rule, model):
    """The error under each treatment of ties, the accuracy and the log error."""
    errors = [fe.error(rule, model, ties=ties) for ties in ("split", "error", "correct")]
    return [*errors, fe.accuracy(rule, model), fe.log_error(rule, model)]


def size(rule, model, error):
    try:
        return fe.required_size(rule, model, error=error)
    except fe.Unreachable as refusal:
        return {"floor": refusal.floor}


def predictions(estimator, inputs):
    methods = ("predict", "predict_proba", "decision_function", "support")
    return {name: getattr(estimator, name)(inputs) for name in methods if hasattr(estimator, name)}


def calls():
    yield from (f"outcome({rule}, {model})" for model in MODELS for rule in RULES)
    yield from (f"threshold_vote({model}, {alpha})" for model in MODELS for alpha in (0.3, 0.5, 1))
    yield from (f"misclassification('median', {model})" for model in MODELS[4:21])
    yield from (f"error('vote', {model}, digits=25)" for model in MODELS[4:])
    for model in GROWING:
        yield from (f"exponent({rule}, {model})" for rule in RULES)
        yield from (f"size({rule}, {model}, 0.05)" for rule in RULES if "product" not in rule)
    for rule in RULES:
        for outputs in ("PROFILES", "LABELS"):
            yield from (f"fuse({rule}, {outputs}, seed=0)", f"support({rule}, {outputs}[:4])")
    for scheme in ("majority", "unanimity"):
        for rates in ("0.95, 0.99, 3", "0.7, 0.6, 4", "[0.9, 0.6, 0.8, 0.7], 0.9", "0.6, 0.7, 501"):
            yield f"repeated_tests({rates}, scheme={scheme!r}, prevalence=0.1)"
    yield from (f"command({line!r})" for line in COMMANDS)
    yield "compare(Uniform(0.6, 0.4, 5))"
    yield "crossover('minimum', 'median', Normal(0.6, 0.3), between=(3, 20))"
    yield "crossover('minimum', 'average', Clipped(Uniform(0.7, L=8)), between=(0.4, 1))"
    yield "matan_bounds([0.6, 0.7, 0.8])"
    yield "moment_bounds(0.6, 5, 0.1)"
    yield from (f"dict(analyze({votes}, Y).errors)" for votes in ("LABELS", "PROFILES"))
    yield from (f"opened({content!r})" for content in FILES)


def stored():
    """What is pickled, and a call on it, as `it`, whose answer must outlast the pickle."""
    yield from ((model, "repr(it), error('vote', it), accuracy('oracle', it)") for model in MODELS)
    for model in STORED:
        free = model.startswith(("Voters(L", "Normal(sympy", "UnequalVoters(sympy"))
        yield (
            model,
            "str(formula('vote', it))" if free else "error('vote', it), error('single', it)",
        )
    yield from ((rule, "repr(it)") for rule in (*RULES, *STORED_RULES) if rule[0].isupper())
    yield "combiners.DawidSkeneCombiner().fit(LABELS, Y)", "predictions(it, LABELS)"
    yield "combiners.DawidSkeneCombiner().fit(LABELS)", "predictions(it, LABELS)"
    yield "combiners.NaiveBayesCombiner(random_state=0).fit(LABELS, Y)", "predictions(it, LABELS)"
    for stage in ("'average'", "FirstTo(1)", "WeightedAverage()", "combiners.DawidSkeneCombiner()"):
        pair = "[('a', LogisticRegression()), ('b', GaussianNB())]"
        fusion = f"combiners.FusionClassifier({pair}, {stage}, random_state=0)"
        yield f"{fusion}.fit(X, Y)", "predictions(it, X[::2])"
    yield from ((f"{each}.fit(PROFILES, Y)", "predictions(it, PROFILES)") for each in ESTIMATORS)
    yield "combiners.LogisticCalibrator().fit(X[:, 0], Y == 'a')", "predictions(it, X[:, 0])"
    members = "[('a', LogisticRegression()), ('b', GaussianNB(priors=[0.01, 0.01, 0.98]))]"
    for stage in STAGES:
        fusion = f"combiners.FusionClassifier({members}, {stage}, random_state=0)"
        yield f"{fusion}.fit(X, Y)", "predictions(it, X[::2])"


def evaluate(call, **more):
    public = {name: getattr(fe, name) for name in fe.__all__}
    libraries = {"math": math, "np": np, "stats": stats, "sympy": sympy, "Fraction": Fraction}
    estimators = {"GaussianNB": GaussianNB, "LogisticRegression": LogisticRegression}
    estimators["combiners"] = combiners
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        return eval(call, globals() | public | libraries | estimators | more)


def plain(value):
    """The value in JSON's types."""
    if dataclasses.is_dataclass(value):
        value = dataclasses.asdict(value)
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(inner) for inner in value]
    return mpmath.nstr(value, 24) if isinstance(value, mpmath.mpf) else value


def rows():
    """A refusal is no promise: a later release may answer."""
    for call in calls():
        try:
            yield {"call": call, "answer": plain(evaluate(call))}
        except fe.Refusal:
            continue
    for made, call in stored():
        thing = evaluate(made)
        packed = base64.b64encode(zlib.compress(pickle.dumps(thing), 9)).decode()
        try:
            answer = plain(evaluate(call, it=thing))
        except fe.NoFormula:
            continue
        yield {"made": made, "call": call, "answer": answer, "pickle": packed}


def unpickled(row):
    with warnings.catch_warnings():
        # Scikit-learn warns of any estimator that another version of it pickled.
        warnings.simplefilter("ignore", UserWarning)
        return pickle.loads(zlib.decompress(base64.b64decode(row["pickle"])))


if __name__ == "__main__":
    lines = [json.dumps(row) + "\n" for row in rows()]
    with (FOLDER / f"{sys.argv[1]}.jsonl").open("x", encoding="utf-8") as record:
        record.writelines(lines)
