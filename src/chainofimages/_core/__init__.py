"""Values, protocols, errors and the `Chain`. Nothing here imports the rest of the package."""
