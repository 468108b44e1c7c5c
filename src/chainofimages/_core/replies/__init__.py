"""Reading a model's reply: its thoughts, its answer and its code fences."""
