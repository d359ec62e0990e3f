"""Pictures of the error over the parameters that a model leaves out, or over the votes taken.

Each function returns the matplotlib `Axes`, and never shows or saves by itself.

>>> import fusionerr as fe
>>> fe.plot.curves(fe.Voters(p=0.7), "vote").get_xlabel()
'members L'
"""

from fusionerr.plot._best_rule import best_rule
from fusionerr.plot._curves import curves
from fusionerr.plot._surface import surface
from fusionerr.plot._tradeoff import tradeoff

__all__ = ["best_rule", "curves", "surface", "tradeoff"]
