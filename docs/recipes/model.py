"""Voters that on a share `herd` of the items all copy one of them.

>>> round(fe.error("vote", Herd(p=0.6, herd=0.5, L=3)), 12)
0.376
"""

import numpy as np

import fusionerr as fe
from fusionerr.extend import BinomialTail, Parameter, Sample, law


class Herd(fe.Model):
    p: Parameter = None
    herd: Parameter = None
    L: Parameter = None

    name = "herd"
    checks = fe.Model.checks | {"herd": fe.Model.checks["p"]}
    outputs = "labels"
    classes = 2
    alike = True

    @classmethod
    def examples(cls, L):
        return [cls(0.7, 0.3, L)]

    def sample(self, rng, trials):
        wrong = rng.random((self.L, trials)) >= self.p
        return Sample(np.where(rng.random(trials) < self.herd, wrong[0], wrong))


@law(under=Herd)
def fewer_right(model, k):
    q, L = 1 - model.p, model.L
    return model.herd * q + (1 - model.herd) * BinomialTail(L - k + 1, L, q)
