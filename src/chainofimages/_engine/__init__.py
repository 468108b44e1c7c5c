"""`ChainOfImages`, the loop that drives a drawer, and the sketchpad that makes its pictures."""
