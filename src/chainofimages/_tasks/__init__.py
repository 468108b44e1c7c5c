"""Geometry and chess. Each is one folder, whose parts `_engine/bundled.py` names."""
