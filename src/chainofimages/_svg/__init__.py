"""Untrusted SVG, from a stream of text to a document that is safe to render.

Text goes through `tokens` and `scan` (find and repair each picture), `css` and `sanitize` (keep
only what is known, in one spelling), `measure` (what rendering would cost) and `prepare`.
"""
