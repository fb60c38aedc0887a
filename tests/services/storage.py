"""An S3 server, an FTP server and a web server on loopback, each on a thread of this process."""

import logging
import os
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import boto3
import pytest
from moto.server import ThreadedMotoServer
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.servers import FTPServer

CSV = b"basket,item\n1,jam\n1,tea\n2,tea\n"


@contextmanager
def s3_server():
    """All clients in this process and its children reach only this server, with dummy keys."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in settings.items():
            patch.setenv(name, value)
        yield boto3.client("s3")
    server.stop()


class Bucket:
    """A new bucket, seen through a client that orework does not use."""

    def __init__(self, client):
        self.client, self.name = client, f"shop-{uuid.uuid4().hex[:8]}"
        self.url = f"s3://{self.name}"
        client.create_bucket(Bucket=self.name)

    def put(self, objects):
        for key, content in objects.items():
            self.client.put_object(Bucket=self.name, Key=key, Body=content)
        return objects

    def objects(self):
        listed = self.client.list_objects_v2(Bucket=self.name).get("Contents", [])
        return {
            each["Key"]: self.client.get_object(Bucket=self.name, Key=each["Key"])["Body"].read()
            for each in listed
        }


@contextmanager
def ftp_server(folder):
    users = DummyAuthorizer()
    users.add_user("ann", "hunter2", str(folder), perm="elradfmw")
    server = FTPServer(("127.0.0.1", 0), type("Handler", (FTPHandler,), {"authorizer": users}))
    Thread(target=server.serve_forever, kwargs={"timeout": 0.1}, daemon=True).start()
    yield f"ftp://ann:hunter2@127.0.0.1:{server.address[1]}"
    server.ioloop.call_later(0, server.close_all)


class _Pages(BaseHTTPRequestHandler):
    """Answers with the status that the path names. `/flaky` fails from its sixth request on."""

    def do_GET(self):
        name = self.path.partition("?")[0].strip("/").removesuffix(".csv")
        self.server.requests += 1
        status = int(name) if name != "flaky" else 200 if self.server.requests < 6 else 503
        self.send_response(status)
        self.send_header("Content-Length", str(len(CSV)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(CSV)

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *_):
        pass


@contextmanager
def web_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Pages) as server:
        server.requests = 0
        Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
