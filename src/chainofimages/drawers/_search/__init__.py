"""`SearchDrawer`, and how it frames the pages that a search has chosen."""
