"""Prints, as JSON, where PyTorch is and which GPU it would use."""

import json
from pathlib import Path

import torch


def main() -> None:
    host = {"version": torch.__version__, "folder": str(Path(torch.__file__).parent), "card": {}}
    if torch.cuda.is_available():
        card = torch.cuda.get_device_properties(0)
        host["card"] = {"name": card.name, "bytes": card.total_memory, "uuid": str(card.uuid)}
        host["cards"] = torch.cuda.device_count()
    print(json.dumps(host))


if __name__ == "__main__":
    main()
