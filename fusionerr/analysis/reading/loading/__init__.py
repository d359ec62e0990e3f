"""From bytes or Python objects to a `Table` of named columns."""
