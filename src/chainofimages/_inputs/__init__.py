"""What users hand over: images, tables, files and numbers."""
