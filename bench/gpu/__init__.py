"""The check of docs/gpu-check.md."""
