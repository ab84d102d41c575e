"""The work of each kind of job: one module with a `run(out, ...)`. Its imports decide which edits redo it."""
