"""What each rule does under each model, as sympy expressions. Start with `textbook.py`."""
