from fusionerr.display.table import Table


def test_wide_and_combining_characters_keep_the_columns_straight():
    table = Table(["label", "n"], [["猫猫猫", 1], ["e\u0301", "犬"]])
    assert repr(table).split("\n") == ["label    n", "猫猫猫   1", "e\u0301       犬"]
