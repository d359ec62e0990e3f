"""The order in which the battery runs."""


def pytest_collection_modifyitems(items):
    """Model by model, so that its formulas are built once, and by one of the parallel workers."""
    models = {
        place: item.callspec.params["model"]
        for place, item in enumerate(items)
        if item.path.name == "test_battery.py" and "model" in item.fixturenames
    }
    in_order = [items[place] for place in sorted(models, key=lambda place: repr(models[place]))]
    for place, item in zip(models, in_order, strict=True):
        items[place] = item
