import sys

import pytest

from fusionerr.extras import require


def test_a_module_that_is_there_is_returned():
    assert require("sklearn.svm", "a test") is sys.modules["sklearn.svm"]


@pytest.mark.parametrize(("module", "extra"), [("pandas.io", "data"), ("distributed", "cluster")])
def test_a_missing_module_names_its_purpose_and_its_extra(monkeypatch, module, extra):
    monkeypatch.setitem(sys.modules, module.partition(".")[0], None)
    with pytest.raises(ImportError, match=rf'^this needs .* pip install "\.\[{extra}\]"'):
        require(module, "this")
