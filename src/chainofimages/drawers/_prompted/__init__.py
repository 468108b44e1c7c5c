"""`PromptedDrawer`, and how it reads a model's turns."""
