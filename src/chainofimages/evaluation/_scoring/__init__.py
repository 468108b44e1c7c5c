"""Deciding whether an answer is right, and how sure a share of right answers is."""
