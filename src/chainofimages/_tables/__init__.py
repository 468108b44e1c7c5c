"""The one reader of tables: for `data=`, for files of questions, and for tables in a question.

`sheet` makes rows of text from a file, `layout` finds the header and the data in them, and
`columns` gives each column its type. Parquet has all of that already.
"""
