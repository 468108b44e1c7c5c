"""The one reader of tables: for `data=`, for files of questions, and for tables in a question.

A file becomes rows of text (`delimited`, `workbooks`), `layout` finds the header and the data in
them, and `cells` gives each column its type. Parquet has all of that already.
"""
