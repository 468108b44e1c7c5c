"""One package a task: its questions, drawer, reader and training data."""
