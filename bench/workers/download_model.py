"""Downloads a Hugging Face model's folder, with its weights in one format only."""

import json
import sys

from huggingface_hub import snapshot_download

if __name__ == "__main__":
    job = json.loads(sys.argv[1])
    wanted = ["*.json", "*.txt", "*.model", "*.safetensors"]
    snapshot_download(job["name"], local_dir=job["folder"], allow_patterns=wanted)
