"""The name that version 0.1 had for `python3 -m bench`."""

import runpy

runpy.run_module("bench", run_name="__main__", alter_sys=True)
