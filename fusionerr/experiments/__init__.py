"""The experiments of `fusionerr reproduce`.

Each is a function that may yield tables, and may draw one figure through pyplot. The command prints
the tables, and saves the figure under the function's name.
"""
