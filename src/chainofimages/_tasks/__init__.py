"""Geometry and chess. Each is one folder, whose parts `_bundled.py` names."""
