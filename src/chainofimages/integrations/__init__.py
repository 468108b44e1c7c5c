"""Thin adapters to other frameworks. Each module needs the extra of its own name."""
