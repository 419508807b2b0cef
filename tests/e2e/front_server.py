"""A web server on loopback, for the client to mistake for a service, or to reach one through.

Usage: front_server.py [SERVICE CERTIFICATE KEY]. It prints its port. With arguments it speaks TLS, and passes what is
under /video on to the service, which is HOST:PORT. Without, the first part of the path chooses a reply.
"""
import http.client
import http.server
import ssl
import sys

REPLIES = {
    "page": (200, b"<html>\x1b[2J</html>"),
    "json": (200, b'{"jobs": [{"id": 7}]}'),
    "missing": (404, b'{"message": "no"}'),
    "moved": (301, b""),
    "proxy": (502, b"<html>Bad Gateway</html>"),
    "rude": (400, b'{"code": "odd", "detail": "\\u001b[2J\\u009b", "retryable": false}'),
}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if len(sys.argv) > 1:
            service = http.client.HTTPConnection(sys.argv[1])
            service.request("GET", self.path.removeprefix("/video"), headers=self.headers)
            reply = service.getresponse()
            status, body = reply.status, reply.read()
        else:
            status, body = REPLIES[self.path.split("/")[1]]
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)


server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
if len(sys.argv) > 1:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(sys.argv[2], sys.argv[3])
    server.socket = context.wrap_socket(server.socket, server_side=True)
print(server.server_port, flush=True)
server.serve_forever()
