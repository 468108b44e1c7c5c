"""Intersect Geometry: count the points where circles, polygons and segments meet."""
