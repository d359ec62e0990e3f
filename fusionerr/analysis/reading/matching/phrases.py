"""Users' texts and counts, as messages give them."""


def quoted(text: object) -> str:
    """A user's text, short and on one line, with its control characters escaped."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def counted(number: int, noun: str) -> str:
    """As in "1 item" and "2,500 items"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
