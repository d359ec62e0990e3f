"""A real ensemble: how it does, why the theory differs, and what to do."""

from fusionerr.analysis.report import Report as Report
from fusionerr.analysis.report import analyze as analyze
