"""Values, errors, protocols, messages, and `Chain` with its file. They import nothing above them."""
