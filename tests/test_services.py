"""Real services under load go through pauses and breakpoints with no failed request."""

import http.client
import socket
import threading

import pytest
from harness import until

CYCLES = 200

NGINX = """
daemon off; worker_processes 2; pid /tmp/nginx.pid; error_log /tmp/nginx.log;
events {}
http {
    access_log off;
    client_body_temp_path /tmp; proxy_temp_path /tmp; fastcgi_temp_path /tmp; uwsgi_temp_path /tmp; scgi_temp_path /tmp;
    server { listen 8080; location / { return 200 $arg_n; } }
}
"""

PYTHON = """
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
class Echo(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.path.split("=")[1].encode())
    def log_message(self, *_):
        pass
ThreadingHTTPServer(("", 8080), Echo).serve_forever()
"""


def ask_http(address, number):
    connection = http.client.HTTPConnection(address, 8080, timeout=30)
    try:
        connection.request("GET", f"/?n={number}")
        return int(connection.getresponse().read())
    finally:
        connection.close()


def ask_redis(address, number):
    with socket.create_connection((address, 8080), timeout=30) as connection:
        connection.sendall(f"INCR {threading.get_ident()}\r\n".encode())
        return int(connection.makefile().readline()[1:])


SERVICES = {
    "redis-server": (
        ["--port", 8080, "--save", "", "--protected-mode", "no"],
        "incrCommand",
        ask_redis,
    ),
    "nginx": (
        ["-c", "/srv/nginx.conf", "-e", "/tmp/nginx.log"],
        "ngx_http_send_response",
        ask_http,
    ),
    "python3": (["-c", PYTHON], "libc:accept4", ask_http),
}


@pytest.mark.parametrize("name", SERVICES)
@pytest.mark.once
@pytest.mark.matrix
def test_no_request_fails(cluster, sh, serve, user_host, name):
    arguments, location, ask = SERVICES[name]
    (cluster.shared / "nginx.conf").write_text(NGINX)
    serve(user_host, "env", "PATH=/usr/bin:/usr/sbin", name, *arguments, port=8080)
    until(lambda: len(user_host.pids(name)) == (3 if name == "nginx" else 1))
    answered, failures, done = [], [], threading.Event()

    def load():
        for number in range(1, 20000):
            try:
                assert ask(user_host.address, number) == number
                answered.append(number)
            except Exception as failure:
                failures.append(failure)
            if done.wait(0.001) or failures:
                return

    clients = [threading.Thread(target=load) for _ in range(3)]
    for client in clients:
        client.start()
    try:
        sh(f"expCreate -v running -h {user_host.login} -n {name} pcsamp")
        for _ in range(CYCLES):
            sh("expPause")
            number = sh(f"setBreak {location}")[0]["id"]
            assert sh("expGo")[0]["reason"] == "breakpoint"
            sh(f"clearBreak {number}")
            sh("expGo &")
        sh("expDetach")
    finally:
        done.set()
        sh.end()
        for client in clients:
            client.join()
    assert not failures and len(answered) >= CYCLES // 2
