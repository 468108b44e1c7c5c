"""Pixels: how a picture is opened, cut, encoded and compared."""
