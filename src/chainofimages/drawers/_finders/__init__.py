"""Find drawable data in a question, one kind a file."""
