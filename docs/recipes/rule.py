"""The plurality, if it is two votes ahead.

>>> import fusionerr as fe
>>> fe.fuse("clear_lead", [["a", "a", "b"], ["a", "a", "a"]]).tolist()
[None, 'a']
>>> round(fe.error("clear_lead", fe.Voters(p=0.9, L=3)), 12)
0.271
"""

import numpy as np
from sympy import ceiling

from fusionerr.extend import CountingRule


class ClearLead(CountingRule):
    name = "clear_lead"

    def winners(self, outputs):
        # A class without votes is the runner-up where all agree.
        runner_up = np.sort(np.pad(outputs.totals, [(0, 0), (0, 1)]))[:, -2:-1]
        return outputs.totals >= runner_up + 2

    def needed(self, L):
        return ceiling(L / 2) + 1
