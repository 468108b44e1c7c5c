"""Checkmate in One. Only this package imports python-chess, which is under the GPL."""
