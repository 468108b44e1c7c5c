"""Plain charts of the columns that a question names. They show values, and mark nothing in them."""
