"""`ChainOfImages`, and the loop that drives a drawer."""
