"""Values, errors, protocols, messages, and `Chain` with its file. All else stands on these."""
