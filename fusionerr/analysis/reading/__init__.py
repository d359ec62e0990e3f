"""From a file, a frame or an array to an `Ensemble`, in four steps that `source.read` takes.

1. `loading` unpacks, decodes and parses any input into a `Table`. It knows nothing of votes.
2. `planning` gives each column or path one role, from the options, `tools` and the usual `names`.
3. `votes` gathers the columns into one table of votes, and `joining` joins rows and files by id.
4. `assembly` codes the answers by `matching`, and sets aside the items that have no truth.
"""
