"""A web server and a bucket on loopback, with faults."""

import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        server.requests.append(self.headers)
        if status := server.fault(self):
            return self.answer(status, self.path.encode())
        if "list-type" in url.query:
            return self.list({name: values[0] for name, values in parse_qs(url.query).items()})
        path = server.folder / unquote(url.path).removeprefix("/bucket").lstrip("/")
        if not path.is_file():
            return self.answer(404, b"")
        first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
        whole = path.read_bytes()
        body = whole[first : last + 1]
        server.sent.append(len(body))
        extent = f"bytes {first}-{first + len(body) - 1}/{len(whole)}"
        self.answer(206, body, {"Content-Range": extent, "ETag": f'"{hash(whole)}"'})

    def list(self, query):
        """One key on each page."""
        after, prefix = query.get("continuation-token", ""), query.get("prefix", "")
        keys = sorted(path.name for path in self.server.folder.iterdir() if path.name.startswith(prefix))
        page = [
            f"<Contents><Key>{key}</Key></Contents><NextContinuationToken>{key}</NextContinuationToken>"
            for key in keys
            if key > after
        ]
        self.answer(200, f"<ListBucketResult>{''.join(page[:1])}</ListBucketResult>".encode())

    def answer(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """`fault` gets each request, and may wait, or give a status to answer with."""

    request_queue_size = 512

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.fault, self.requests, self.sent = folder, lambda _: None, [], []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def handle_error(self, *arguments):
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(*arguments)
