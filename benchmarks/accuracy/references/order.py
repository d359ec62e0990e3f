"""Rules that read two order statistics: the midrange, the even median and the pairs between.

A member is wrong where its draw is below z. Clipping cuts the draws at z - reach and z + reach.
The integrals run over the upper draw of the pair, where the library's run over the lower one.
"""

from collections.abc import Callable
from functools import partial

from mpmath import mp, mpf

from benchmarks.accuracy.references.chances import Chances, either_way
from benchmarks.accuracy.references.counts import binomial, order_density
from benchmarks.accuracy.references.laws import Law
from benchmarks.accuracy.references.quadrature import Function, integral


def midrange(law: Law, z: mpf, L: int, reach: mpf = mp.inf) -> Chances:
    return _both_sides(midrange_below, law, z, L, reach, both_ends(law, z, L, reach))


def middle_pair(law: Law, z: mpf, L: int, reach: mpf = mp.inf) -> Chances:
    return _both_sides(middle_pair_below, law, z, L, reach, half_and_half(law, z, L, reach))


def ranked_pair(law: Law, z: mpf, L: int, j: int, reach: mpf = mp.inf) -> Chances:
    """The midpoint of the jth lowest and the jth highest draw. It ties at j zeros and j ones."""
    zero, one, rest = law.below(z - reach), law.above(z + reach), law.below(z + reach)
    # The rest that are not 0 come from the nearer tail, so that they keep their digits.
    uncut = rest - zero if z < 0 else law.above(z - reach) - one
    tie = mp.fsum(
        mp.binomial(L, n) * rest**n * one ** (L - n) * binomial(n, zero / rest, uncut / rest)(j)[1]
        for n in (range(j, L - j + 1) if zero * one else ())
    )
    return _both_sides(partial(ranked_pair_below, j=j), law, z, L, reach, tie)


def ranked_pair_below(law: Law, z: mpf, L: int, reach: mpf, j: int) -> mpf:
    """The jth highest draw is below z; or it is y, and j of those under it are below 2z - y."""
    density = order_density(L + 1 - j, L)

    def outweighed(y: mpf) -> mpf:
        under = law.below(y)
        share = under and min(law.below(2 * z - y) / under, 1)
        return density(under, law.above(y)) * binomial(L - j, share, 1 - share)(j)[1]

    most = binomial(L, law.below(z), law.above(z))(L + 1 - j)[1]
    return most + (2 * j <= L and _above_z(outweighed, law, z, reach))


def midrange_below(law: Law, z: mpf, L: int, reach: mpf) -> mpf:
    """All draws are below z; or the greatest is y, and another is below 2z - y."""

    def outweighed(y: mpf) -> mpf:
        under = law.below(y)
        return under and under ** (L - 1) * some(law.below(2 * z - y) / under, L - 1)

    return law.below(z) ** L + (L > 1 and L * _above_z(outweighed, law, z, reach))


def middle_pair_below(law: Law, z: mpf, L: int, reach: mpf) -> mpf:
    """Most draws are below z; or the upper half starts at y, and the lower is below 2z - y."""
    m = L // 2
    most = binomial(L, law.below(z), law.above(z))(m + 1)[1]
    split = _above_z(lambda y: law.above(y) ** (m - 1) * law.below(2 * z - y) ** m, law, z, reach)
    return most + m * mp.binomial(L, m) * split


def both_ends(law: Law, z: mpf, L: int, reach: mpf) -> mpf:
    """The chance that one output is cut to 0 and another to 1."""
    zero, one = law.below(z - reach), law.above(z + reach)
    if L == 1 or not zero * one:
        return mpf(0)
    if L * max(zero, one) < mp.eps:
        return L * (L - 1) * zero * one
    with mp.extraprec(mp.prec):
        if zero > one:
            law, z = law.mirrored(), -z
        rare, not_common = law.below(z - reach), law.below(z + reach)
        return some(rare, L) - not_common**L * some(rare / not_common, L)


def half_and_half(law: Law, z: mpf, L: int, reach: mpf) -> mpf:
    """The chance that half of the outputs are cut to 0, and the other half to 1."""
    if L % 2:
        return mpf(0)
    return mp.binomial(L, L // 2) * (law.below(z - reach) * law.above(z + reach)) ** (L // 2)


def some(chance: mpf, tries: int) -> mpf:
    """The chance of at least one success."""
    return mpf(1) if chance >= 1 else -mp.expm1(tries * mp.log1p(-chance))


def _above_z(weight: Function, law: Law, z: mpf, reach: mpf) -> mpf:
    stop = min(z + reach, law.marks[-1], 2 * z - law.marks[0])
    if stop <= z:
        return mpf(0)
    marks = (mpf(y) for mark in law.marks for y in (mark, 2 * z - mark) if z < y < stop)
    return integral(lambda y: law.density(y) * weight(y), [z, *marks, mpf(stop)])


def _both_sides(
    below: Callable[[Law, mpf, int, mpf], mpf], law: Law, z: mpf, L: int, reach: mpf, tie: mpf
) -> Chances:
    return either_way(
        lambda: below(law, z, L, reach),
        lambda: below(law.mirrored(), -z, L, reach),
        law.below(z) < 0.5,
        tie,
    )
