"""Pictures of the error over the parameters that a model leaves out, or over the votes taken.

`explore` returns a page, and the others a matplotlib `Axes`. None shows or saves by itself.

>>> import fusionerr as fe
>>> fe.plot.curves(fe.Voters(p=0.7), "vote").get_xlabel()
'members L'
"""

from fusionerr.plot._best_rule import best_rule
from fusionerr.plot._curves import curves
from fusionerr.plot._densities import densities
from fusionerr.plot._explore import explore
from fusionerr.plot._roc import roc
from fusionerr.plot._surface import surface
from fusionerr.plot._tradeoff import tradeoff

__all__ = ["best_rule", "curves", "densities", "explore", "roc", "surface", "tradeoff"]
