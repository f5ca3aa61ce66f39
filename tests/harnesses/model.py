"""A model on loopback that follows a script."""

import contextlib
import itertools
import json
import threading
from collections.abc import Callable, Generator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from wire import STREAMS, Reply, Request

# A script starts from a session's first request. It yields a call, and gets the request that
# carries the result. The harness waits meanwhile, so a script can look at the disk without a race.
# Text in place of a call ends the model's turn.
Steps = Generator[Reply, Request, None]
Script = Callable[[Request], Steps]

SUMMARY = "The scripted summary of the conversation so far."


class Play:
    """One session's run through a script."""

    def __init__(self, script: Script, transcript: Path) -> None:
        self.script = script
        self.transcript = transcript
        self.steps: Steps | None = None
        self.is_over = False
        self.error: Exception | None = None

    def answer(self, request: Request) -> Reply:
        with self.transcript.open("a") as transcript:
            print(json.dumps(request.body), file=transcript)
        if not request.is_turn:
            return SUMMARY
        try:
            if self.steps is None:
                self.steps = self.script(request)
                return next(self.steps)
            return self.steps.send(request)
        except StopIteration:
            pass
        except Exception as error:
            # Raised here, it would only drop the connection and make the harness retry.
            self.error = error
        self.is_over = True
        return "Done."


class Model:
    def __init__(self) -> None:
        self.play: Play | None = None
        serials = itertools.count(1)
        one_at_a_time = threading.Lock()
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                path = urlsplit(self.path).path
                stream = next((it for end, it in STREAMS.items() if path.endswith(end)), None)
                if stream is None or model.play is None:
                    self.send_error(404)
                    return
                request = Request(json.loads(body))
                with one_at_a_time:
                    events = stream(model.play.answer(request), next(serials), request).encode()
                # Some scripts kill the harness while it waits for this.
                with contextlib.suppress(ConnectionError):
                    self.send_response(200)
                    self.send_header("Content-Type", "text/event-stream")
                    self.send_header("Content-Length", str(len(events)))
                    self.end_headers()
                    self.wfile.write(events)

            def log_message(self, format: str, *args: object) -> None:
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
