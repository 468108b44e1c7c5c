"""Untrusted SVG, from a stream of text to a document that reaches nothing outside itself.

`scan` and `repair` find each picture and make it well-formed, and `edits` changes one.
`prepare` then runs in a worker: `css` and `sanitize` clean, and `measure` frames.
"""
