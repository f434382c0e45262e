"""Measures speed and memory beside the peers. Run `python3 -m bench --help`."""
