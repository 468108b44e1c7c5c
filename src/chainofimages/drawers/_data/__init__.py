"""`DataDrawer`, and the notations and charts that it knows."""
