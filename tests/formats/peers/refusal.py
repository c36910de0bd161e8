"""Print why a format refuses an entry and its arguments. A publish would resolve them all anew."""

import importlib
import json
import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[3] / "sandboxes"))
frameworks = importlib.import_module("runner.formats.frameworks")
format, entry, arguments = json.loads(sys.argv[1])
kind = frameworks.find(format)
os.environ.update(kind.variables)
try:
    kind(entry, arguments).variants()
except frameworks.base.Unfit as unfit:
    print(json.dumps(str(unfit)))
