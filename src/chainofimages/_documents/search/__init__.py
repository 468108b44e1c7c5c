"""Find words in documents, and frame them. The tool `find` and `SearchDrawer` share all of it."""
