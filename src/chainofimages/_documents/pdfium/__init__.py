"""All that is done with pypdfium2, which only a worker imports.

Its build has no JavaScript engine, and PDFium itself opens no file or address that a PDF names.
"""
