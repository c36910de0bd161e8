"""`python standin.py NOTES NAME CODE ARGUMENT...` takes the place of an engine or a trainer.

It notes what it was given in NOTES/NAME.json, starts a family, and runs the code.
"""

import json
import os
import runpy
import sys
import time
from pathlib import Path

notes, name, code, *arguments = sys.argv[1:]


def serve():
    from http.server import BaseHTTPRequestHandler
    from socketserver import TCPServer

    class Healthy(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(200)
            self.end_headers()

    TCPServer(("127.0.0.1", int(arguments[arguments.index("--port") + 1])), Healthy).serve_forever()


def end(status, detail=""):
    Path("outcome.json").write_text(json.dumps({"status": status, "detail": detail}))


def wait_for(file):
    while not Path(file).exists():
        time.sleep(0.02)


base = [path.name for path in Path("base").iterdir()]
given = {"arguments": arguments, "variables": dict(os.environ), "base": base}
Path(notes, f"{name}.json").write_text(json.dumps(given))
runpy.run_path(Path(__file__).with_name("family.py"))["start"](Path(notes, f"{name}.pids"))
exec(code)
