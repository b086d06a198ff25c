"""Numbers computed by BURLAP (Apache-2.0), the RHIRL paper's own implementation, and scripted demonstrations."""

import json
from pathlib import Path


def load(name):
    return json.loads(Path(__file__).with_name(f"{name}.json").read_text())
