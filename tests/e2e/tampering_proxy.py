"""A proxy on loopback that falsifies a service's replies, to show that the client does not trust them.

Usage: tampering_proxy.py HOST:PORT. It prints its port. The first part of a request's path chooses the falsehood.
"""
import http.client
import http.server
import json
import sys


def falsify_json(kind, document):
    outputs, entries = document.get("outputs") or [], document.get("entries") or []
    for output in outputs:
        if kind == "outside-folder":
            output["folder"] = output["folder"].replace("/out/", "/out/../")
        elif kind == "other-folder":
            output["folder"] = output["folder"].rpartition("/")[0] + "/other-12345678"
    if kind == "outside-name":
        for entry in entries:
            entry["name"] = "../../" + entry["name"]
    elif kind == "missing-entry" and entries:
        entries.pop()
    return document


class Handler(http.server.BaseHTTPRequestHandler):
    def forward(self):
        _, kind, path = self.path.split("/", 2)
        service = http.client.HTTPConnection(sys.argv[1])
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name: value for name, value in self.headers.items() if name != "Host"}
        service.request(self.command, "/" + path, body or None, headers)
        reply = service.getresponse()
        body = reply.read()
        length = None
        if "json" in reply.headers.get("Content-Type", ""):
            body = json.dumps(falsify_json(kind, json.loads(body))).encode()
        elif kind == "cut-off":
            length, body = len(body), body[:-1]
        elif kind in ("shorter", "longer"):
            body = body[:-1] if kind == "shorter" else body + b"x"
        self.send_response(reply.status)
        self.send_header("Content-Length", length or len(body))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_DELETE = forward


server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
