"""Every stored format, and all that exists only to read those of earlier releases."""
