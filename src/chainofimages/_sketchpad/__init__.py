"""Items in, steps out. The loop and every integration draw through a `Sketchpad`."""
