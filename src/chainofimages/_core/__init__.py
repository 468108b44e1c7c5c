"""Values and errors. Nothing here imports the rest of the package."""
