"""Text for the parsers' property tests, and what counts as a clear refusal of it."""

import traceback
import warnings
from contextlib import contextmanager
from pathlib import Path

from hypothesis import strategies as st

import fusionerr

ODD = ["", " ", "\t", "\n", "\r", "\0", "\x1b[2J", "\udcff", "\ud800", "\ufeff", "\u2028", "İ", "~"]
NUMBERS = [
    *("0", "1", "2", "3", "-1", "0.5", ".6", "2/3", "1/0", "1_0", "50%", "inf", "-inf", "nan"),
    *("1e9", "1e308", "1e999", "1e-999", "1e9999", "1e-9999", "1e99999999", "9" * 30, "9" * 5000),
    *("²", "٣", "１", "½", "0x10", "1j"),
]


def pieces(*words):
    """One of these words, of the numbers or of the odd characters; now and then any text."""
    common = st.sampled_from(words)
    return st.one_of(
        common, common, st.sampled_from(NUMBERS), st.sampled_from(ODD), st.text(max_size=3)
    )


def texts(*words):
    """A few such pieces in a row."""
    return st.lists(pieces(*words), max_size=7).map("".join)


@contextmanager
def result_or_refusal():
    """Lets only our own refusals pass. A `ValueError` from deep in a library names no way out."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            yield
    except (ValueError, TypeError, OSError) as refusal:
        if getattr(refusal, "filename", None):
            return
        frame = traceback.extract_tb(refusal.__traceback__)[-1]
        if frame.name == "_naming":
            # This one only puts the file's name before any message.
            frame = traceback.extract_tb(refusal.__context__.__traceback__)[-1]
        ours = Path(fusionerr.__file__).parent in Path(frame.filename).parents
        if not (ours and frame.line.startswith("raise ")) or "\n" in str(refusal):
            raise
