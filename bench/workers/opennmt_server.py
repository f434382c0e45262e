"""Runs OpenNMT-py's server on a free port of loopback. Its argument is a conf.json."""

import logging
import os
import runpy
import sys

os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"
# Waitress then says where it listens.
logging.getLogger("waitress").setLevel(logging.INFO)
logging.getLogger("waitress").addHandler(logging.StreamHandler())
sys.argv = ["onmt_server", "--ip", "127.0.0.1", "--port", "0", "--model_config", sys.argv[1]]
runpy.run_module("onmt.bin.server", run_name="__main__")
