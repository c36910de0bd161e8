"""Harbor's own runner. Its oracle is given each stage's command in place of the solution."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path


def rewards(name, commands, folder):
    task = Path(shutil.copytree(name, folder / Path(name).name))
    for script, command in zip(sorted(task.rglob("solve.sh")), commands, strict=True):
        script.write_text(command)
    # Harbor would pull an image to close a network with. The engine's leads nowhere as it is.
    config = task / "task.toml"
    config.write_text(re.sub(r"(?m)^(network_mode|allow_internet) .*", "", config.read_text()))
    harbor = Path(sys.executable).with_name("harbor")
    options = ["--path", task, "--jobs-dir", folder / "jobs", "--agent", "oracle", "--yes"]
    subprocess.run([harbor, "run", *options], cwd=folder, stdout=sys.stderr, check=True)
    (trial,) = (json.loads(path.read_text()) for path in folder.glob("jobs/*/*/result.json"))
    assert trial["verifier_result"], trial["exception_info"]
    return trial["verifier_result"]["rewards"]


plays = json.loads(sys.argv[1])
print(json.dumps([rewards(*play, Path.home() / str(number)) for number, play in enumerate(plays)]))
