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
        if fault := server.fault(self):
            return self.answer(*fault) if isinstance(fault, tuple) else self.answer(fault, self.path.encode())
        if "list-type" in url.query:
            return self.list({name: values[0] for name, values in parse_qs(url.query).items()})
        path = server.folder / unquote(url.path).removeprefix("/bucket").lstrip("/")
        if not path.is_file():
            return self.answer(404, b"")
        whole = path.read_bytes()
        if "Range" not in self.headers:
            return self.answer(200, whole)
        first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
        last = min(last, first + server.longest_answer - 1)
        body = whole[first : last + 1]
        server.sent.append(len(body))
        extent = f"bytes {first}-{first + len(body) - 1}/{len(whole)}"
        headers = {"Content-Range": extent, "Last-Modified": "Wed, 01 Jan 2020 00:00:00 GMT"}
        self.answer(206, body, headers | {"ETag": f'{server.etag_mark(first)}"{hash(whole)}"'})

    do_PUT = do_CONNECT = do_GET

    def list(self, query):
        """One key on each page."""
        after, prefix = query.get("continuation-token", ""), query.get("prefix", "")
        keys = sorted(path.name for path in self.server.folder.iterdir() if path.name.startswith(prefix))
        page = [
            f"<Contents><Key>{key}</Key><Size>1</Size><LastModified>2020-01-01T00:00:00Z</LastModified></Contents>"
            f"<NextContinuationToken>{key}</NextContinuationToken>"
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
    """`fault` gets each request, and may wait, or give a status or the arguments of `answer` to answer with."""

    request_queue_size = 512

    longest_answer = 1 << 40

    def __init__(self, folder, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.etag_mark = lambda _: ""
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.folder, self.fault, self.requests, self.sent = folder, lambda _: None, [], []
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.socket.close()

    def handle_error(self, *arguments):
        if not isinstance(sys.exc_info()[1], OSError):
            super().handle_error(*arguments)
