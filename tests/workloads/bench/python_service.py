"""python_service.py PORT: answers each GET with some JSON, from a thread for each connection."""

import json
import os
import signal
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Orders(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = json.dumps([{"id": i, "name": f"order {i}"} for i in range(100)]).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


signal.signal(signal.SIGINT, lambda *_: os._exit(0))
server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Orders)
Path("service.pid").write_text(str(os.getpid()))
server.serve_forever()
