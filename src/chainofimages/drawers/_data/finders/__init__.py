"""What `DataDrawer` draws: the data in a question's text, and charts of tables.

A model believes a picture. So a notation is drawn only if it has one reading, and all of it was
understood. Anything else stays text.
"""
