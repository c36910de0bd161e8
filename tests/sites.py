"""A web server on loopback, for hubs to download from."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Site(ThreadingHTTPServer):
    """Each page is its content, or a status with headers and content."""

    def __init__(self, pages):
        super().__init__(("127.0.0.1", 0), Visit)
        self.pages, self.visits = pages, []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *exc_info):
        self.shutdown()
        self.server_close()


class Visit(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.visits.append(self.path)
        page = self.server.pages.get(self.path, (404, {}, b""))
        status, headers, content = (200, {}, page) if isinstance(page, bytes) else page
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def do_POST(self):
        self.server.visits.append(f"POST {self.path}")
        self.send_error(405)

    def log_message(self, *arguments):
        pass
