"""The check of docs/contributing.md."""
