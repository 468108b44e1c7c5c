"""What backends share: files, numbers, extras, HTTP, and the worker processes."""
