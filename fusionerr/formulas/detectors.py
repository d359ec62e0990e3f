"""The rules that treat the two classes of `Detectors` differently.

Every other rule has the formula of `Voters` on each class, since the class is a latent variable.
"""

from sympy import Eq, Expr, Heaviside, S, log

from fusionerr.arguments.ties import Ties
from fusionerr.formulas.build import formula_of
from fusionerr.formulas.counting import Enough
from fusionerr.formulas.table import SIDES, TIE, Quantity, register
from fusionerr.models.detectors import ClassVoters, Detectors
from fusionerr.models.given import Given
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import KOutOfN, NaiveBayes, WeightedVote
from fusionerr.symbolic.cases import cases
from fusionerr.symbolic.votes import BayesQuorum

_QUANTITIES: tuple[Quantity, ...] = (*SIDES, "limit")


@register(KOutOfN, under=ClassVoters, of=(*_QUANTITIES, "joint_limit", "exponent"))
def k_out_of_n(model: ClassVoters, rule: KOutOfN, of: Quantity) -> Expr:
    return formula_of(of, Enough(rule.needed_on(model.truth, model.L), 1 - model.truth), model)


@register(NaiveBayes, WeightedVote, under=Detectors, of=_QUANTITIES)
def on_both_classes(model: Detectors, rule: Rule, of: Quantity, ties: Ties) -> Expr:
    return sum(model.prior(c) * likeliest(Given(model, c), rule, of, ties) for c in (0, 1))


@register(NaiveBayes, WeightedVote, under=(Given, Detectors), of=_QUANTITIES)
def likeliest(model: Given, rule: Rule, of: Quantity, ties: Ties) -> Expr:
    """The class wins with enough right votes, or wrong ones if members are worse than a coin.

    The optimal weighted vote takes a member to be equally accurate on both classes.
    """
    voters, prior = model.model.of_class(model.truth), model.model.prior(model.truth)
    s, t = (model.model.of_class(c).parameters["p"] for c in (model.truth, 1 - model.truth))
    if isinstance(rule, WeightedVote):
        s = t = prior * s + (1 - prior) * t

    def by_prior() -> Expr:
        lost = Heaviside(S.Half - prior, TIE[ties])
        return 1 - lost if of == "accuracy" else lost

    def by_votes(s: Expr, t: Expr, p: Expr) -> Expr:
        def enough(k: Expr | None, share: Expr | None = None) -> Expr:
            return formula_of(of, Enough(k, share), voters.substitute(p=p))

        if of == "limit":
            share = S.Half if s == t else log(t / (1 - s)) / log(s * t / (1 - s) / (1 - t))
            is_consistent = isinstance(rule, NaiveBayes) and Eq(voters.parameters["rho"], 0)
            return cases(
                (by_prior, Eq(prior, 0) | Eq(prior, 1)),
                (lambda: S.Zero, Eq(s, 1) | is_consistent),
                (lambda: enough(None, S.Zero), Eq(t, 1)),
                (lambda: enough(None, share), True),
            )
        shares = enumerate((TIE[ties], 1 - TIE[ties]))
        return sum(w * enough(BayesQuorum(model.L, s, t, prior, level)) for level, w in shares if w)

    return cases(
        (lambda: by_votes(s, t, voters.parameters["p"]), s + t - 1 > 0),
        (lambda: by_votes(1 - s, 1 - t, 1 - voters.parameters["p"]), s + t - 1 < 0),
        (by_prior, True),
    )
