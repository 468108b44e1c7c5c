"""`Chain`, the result of a run, and its pages."""
