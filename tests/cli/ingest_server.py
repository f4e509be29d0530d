"""A server on loopback that follows Pyroscope's documented ingest API, and keeps what it gets."""

import gzip
import queue
import re
import socketserver
import ssl
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

PARAMETERS = {"name", "from", "until", "format", "sampleRate", "spyName", "units",
              "aggregationType"}
LABEL = r"[a-zA-Z_][a-zA-Z0-9_]*=[^,{}]+"


@dataclass
class Upload:
    path: str
    headers: Message
    labels: dict
    start: int
    end: int
    body: bytes


def read_upload(target, headers, body):
    url = urlsplit(target)
    query = dict(parse_qsl(url.query, strict_parsing=True, errors="strict"))
    assert url.path.endswith("/ingest") and set(query) <= PARAMETERS and query["format"] == "pprof"
    name = re.fullmatch(rf"([-./\w]+)\{{({LABEL}(?:,{LABEL})*)\}}", query["name"], re.A)
    pairs = [label.split("=", 1) for label in name[2].split(",")]
    assert len(pairs) == len(dict(pairs)) and int(query["from"]) < int(query["until"])
    assert gzip.decompress(body)
    return Upload(url.path, headers, {"service_name": name[1], **dict(pairs)}, int(query["from"]),
                  int(query["until"]), body)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests += 1
        try:
            upload = read_upload(self.path, self.headers, body)
        except Exception as fault:
            self.server.faults.append((self.path, fault))
            return self.answer(400)
        self.server.awake.wait()
        status = self.server.statuses.pop(0) if self.server.statuses else 200
        if status == 200:
            self.server.accepted.put(upload)
        self.answer(status)

    def answer(self, status):
        """A failure quotes the request's credentials, as some proxies do."""
        text = b"" if status == 200 else f"no: {self.headers['Authorization']}".encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.send_header("Location", "/elsewhere/ingest")
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *unused):
        pass


class IngestServer(socketserver.ThreadingTCPServer):
    """It has its port from the beginning, but refuses connections until start()."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.statuses = []  # of the next answers; then 200
        self.awake = threading.Event()
        self.awake.set()
        self.accepted = queue.Queue()
        self.requests = 0
        self.faults = []
        self.thread = threading.Thread(target=self.serve_forever, args=[0.01])

    def start(self, certificate=None, key=None):
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, key)
            self.socket = context.wrap_socket(self.socket, server_side=True)
            self.url = self.url.replace("http:", "https:")
        self.server_activate()
        self.thread.start()

    def take(self):
        return self.accepted.get(timeout=120)

    def take_all(self):
        return [self.take() for _ in range(self.accepted.qsize())]

    def handle_error(self, *unused):
        """A client that is killed leaves its connection broken."""

    def close(self):
        self.awake.set()
        if self.thread.is_alive():
            self.shutdown()
        self.server_close()
