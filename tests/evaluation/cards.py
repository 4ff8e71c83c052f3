"""Running the code that a model's card shows."""

import re
from pathlib import Path


def card_code(folder):
    return re.search(r"```python\n(.*?)```", (Path(folder) / "README.md").read_text(), re.S)[1]


def run_card(folder, **given):
    exec(card_code(folder), scope := {"folder": str(folder), **given})
    return scope
