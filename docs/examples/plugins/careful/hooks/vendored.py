"""Refuses an edit below `vendor/`."""

import json
import sys
from pathlib import Path

told = json.load(sys.stdin)
path = Path(told["tool_input"]["file_path"])
if path.is_relative_to(Path(told["cwd"], "vendor")):
    print(f"{path.name} is vendored: change it upstream.", file=sys.stderr)
    sys.exit(2)
