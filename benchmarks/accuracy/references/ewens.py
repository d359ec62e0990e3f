"""A vote whose wrong answers group by Ewens's formula, from its generating function."""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from itertools import accumulate
from math import comb, factorial, prod
from operator import mul

from mpmath import mp, mpf
from sympy.utilities.iterables import partitions

from benchmarks.accuracy.references.chances import Chances
from benchmarks.accuracy.references.precision import quick, real


def outcomes(L: int, p: Fraction, rho: Fraction, blank: Fraction) -> dict[tuple[int, int], Decimal]:
    """The chance of each number of right and of wrong votes, where it is not 0."""

    def rising(start: Fraction, step: Fraction) -> list[Decimal]:
        return [*accumulate((quick(start + i * step) for i in range(L)), mul, initial=Decimal(1))]

    if rho == 1:
        sure = {1: outcomes(L, Fraction(1), 0 * rho, blank), 0: outcomes(L, 0 * p, 0 * rho, blank)}
        mixed = dict.fromkeys(sure[0] | sure[1], Decimal(0))
        for right, share in ((1, p), (0, 1 - p)):
            for counts, mass in sure[right].items():
                mixed[counts] += quick(share) * mass
        return mixed
    right, wrong, both = (rising(x * (1 - rho), rho) for x in (p, 1 - p, Fraction(1)))
    blanks, cast, orders = (
        rising(blank, 0 * p),
        rising(1 - blank, 0 * p),
        rising(*[Fraction(1)] * 2),
    )
    masses = {}
    for n in range(L + 1):
        front = comb(L, n) * cast[n] * blanks[L - n] * orders[n] / both[n]
        for k in range(n + 1) if front else ():
            masses[k, n - k] = front * right[k] * wrong[n - k] / orders[k] / orders[n - k]
    return {counts: mass for counts, mass in masses.items() if mass}


def vote(masses: dict[tuple[int, int], Decimal], agreement: Fraction) -> Chances:
    """The plurality. No votes is an error."""
    wrong = tie = right = lost = Decimal(0)
    for mass, k, beaten, level in _contests(masses, agreement):
        if k == 0:
            wrong += mass
            continue
        wrong, right = wrong + mass * beaten, right + mass * level[0]
        tie += mass * sum(level[1:])
        lost += mass * sum(chance * t / (t + 1) for t, chance in enumerate(level))
    return Chances(wrong, tie, right, lost / tie if tie else 0.5)


def _contests(
    masses: dict[tuple[int, int], Decimal], agreement: Fraction
) -> Iterator[tuple[Decimal, int, Decimal, list[Decimal]]]:
    """Each mass and its k, with the chances of a group above k, and else of t groups of just k.

    The partitions into groups of the sizes J have the generating function exp(α Σ x^j / j), so
    m c[m] = α Σ c[m - j], over j in J. The others follow by taking away the first vote's group.
    """
    alpha = quick(1 / agreement - 1) if 0 < agreement < 1 else Decimal(0)
    most = dict(sorted(masses))
    every = [Decimal(1)]
    for m in range(max(most.values())):
        every.append(every[-1] * (alpha + m) / (m + 1))
    running = [*accumulate(every, initial=Decimal(0))]
    for k, last in most.items():
        under, over = [Decimal(1)], [Decimal(0)]
        for m in range(1, last + 1 if alpha and k else 0):
            under.append(alpha * sum(under[max(m - k + 1, 0) :]) / m)
            over.append(alpha * (sum(over[max(m - k, 0) :]) + running[max(m - k, 0)]) / m)
        for m in (m for m in range(last + 1) if (k, m) in masses):
            if alpha and k:
                level, ways = [], 1 / every[m]
                for t in range(m // k + 1):
                    level.append(ways * under[m - t * k])
                    ways *= alpha / k / (t + 1)
                yield masses[k, m], k, over[m] / every[m], level
            else:
                top, groups = (m, 1) if agreement else (min(m, 1), m)
                level = [0] * groups + [1] if top == k else [int(top < k)]
                yield masses[k, m], k, Decimal(top > k), [*map(Decimal, level)]


def endings(masses: dict[tuple[int, int], Decimal], agreement: Fraction, quorum: int) -> Chances:
    """A vote that may refuse, over every partition. The refusals stand in the place of the ties."""
    alpha, found = 1 / agreement - 1, [Decimal(0)] * 3
    for (k, m), mass in masses.items():
        for groups in partitions(m):
            ways = prod((alpha / j) ** t / factorial(t) for j, t in groups.items())
            chance = Fraction(ways * factorial(m)) / prod(alpha + i for i in range(m))
            first, second, *_ = sorted([k, 0, *Counter(groups).elements()], reverse=True)
            found[1 if first == second or first < quorum else 2 * (k == first)] += mass * quick(
                chance
            )
    return Chances(*found)


def limit(p: Fraction, agreement: Fraction) -> Chances:
    """Without rho, by inclusion and exclusion over the k wrong shares that pass the right one.

    With s = (1 - p)/p, each term is an inverse Laplace transform of λ^-α E₁(λ)^k, at s.
    """
    alpha, s = real(1 / agreement - 1), (1 - p) / p

    def term(k: int) -> mpf:
        def shifted(x: mpf) -> mpf:
            return x**-alpha * (mp.exp(x) * mp.e1(x)) ** k

        inverse = mp.invertlaplace(shifted, real(s - k), method="talbot")
        return (
            -((-alpha) ** k) / mp.factorial(k) * mp.gamma(alpha) * inverse / real(s) ** (alpha - 1)
        )

    wrong = mp.fsum(term(k) for k in range(1, int(mp.ceil(real(s)))))
    return Chances(wrong, 0, 1 - wrong)


def gamma_limit(a: Fraction, alpha: Fraction) -> Chances:
    """Where the accuracy is Beta(a, α), all shares are those of a gamma process.

    The right one is a gamma variable x of shape a, and no other passes it with chance e^(-α E₁(x)).
    """

    def weighed(y: mpf) -> mpf:
        return mp.exp(real(a) * y - mp.exp(y) - real(alpha) * mp.e1(mp.exp(y))) / mp.gamma(real(a))

    right = mp.quad(weighed, [-400, -100, -30, -10, *mp.linspace(-4, 7, 23)])
    return Chances(1 - right, 0, right)
