"""Geometric Shapes: name the figure that an SVG path draws."""
