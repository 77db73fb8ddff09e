"""Prints each alert that Alertmanager sends."""

from http.server import BaseHTTPRequestHandler, HTTPServer


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        print(self.rfile.read(int(self.headers["Content-Length"])).decode(), flush=True)
        self.send_response(200)
        self.end_headers()


HTTPServer(("127.0.0.1", 1999), Receiver).serve_forever()
