"""A stand-in for Linear on loopback."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

KEY = "not-a-linear-key"
CREATED = json.dumps({"data": {"commentCreate": {"success": True}}}).encode()


@contextmanager
def serve(comments: list[str]) -> Iterator[dict[str, str]]:
    """Gives the variables that point scope at it. Keeps each comment's key and first line."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            line = request["variables"]["input"]["body"].splitlines()[0]
            comments.append(f"{self.headers['Authorization']} {line}")
            self.send_response(200)
            self.send_header("Content-Length", str(len(CREATED)))
            self.end_headers()
            self.wfile.write(CREATED)

        def log_message(self, format: str, *args: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}"
            yield {"LINEAR_API_KEY": KEY, "LINEAR_API_URL": url}
        finally:
            server.shutdown()
