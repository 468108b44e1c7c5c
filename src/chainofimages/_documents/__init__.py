"""The question's `images`: pictures, files of several frames, and PDFs, with the words on them."""
