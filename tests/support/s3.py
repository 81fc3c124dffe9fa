"""A throwaway S3 server on loopback, and a proxy that makes it slow or faulty."""

import hashlib
import hmac
import http.client
import json
import re
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

import obstore
from obstore.store import S3Store

from tests.support.servers import Server, clean_environment, find_program

KEY_ID, SECRET = "almanac-tests", "a-secret-that-is-only-for-tests"
CREDENTIALS = {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}


class S3(Server):
    """MinIO, which has versions and access policies."""

    def __init__(self, port: int | None = None) -> None:
        self.program = find_program("minio")
        super().__init__(port)
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.environment = clean_environment(
            HOME=str(self.folder),
            MINIO_ROOT_USER=KEY_ID,
            MINIO_ROOT_PASSWORD=SECRET,
            MINIO_BROWSER="off",
            MINIO_UPDATE="off",  # or it asks its maker for a newer release
        )

    def command(self) -> list[str]:
        return [self.program, "server", "--quiet", "--address", f"127.0.0.1:{self.port}", "data"]

    def is_ready(self) -> bool:
        try:
            return self.request("GET", "/") is not None
        except (OSError, RuntimeError):
            return False

    def create_bucket(self, *, versioned: bool = False) -> str:
        name = f"bucket-{uuid.uuid4().hex[:12]}"
        self.request("PUT", f"/{name}")
        if versioned:
            body = b"<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>"
            self.request("PUT", f"/{name}", "versioning=", body)
        return name

    def put(self, bucket: str, path: str, content: bytes, modified: datetime | None = None) -> None:
        headers = {"x-minio-source-mtime": modified.isoformat()} if modified else {}
        self.request("PUT", f"/{bucket}/{quote(path)}", body=content, headers=headers)

    def paths(self, bucket: str) -> set[str]:
        store = S3Store(
            bucket,
            aws_endpoint_url_s3=self.endpoint,
            access_key_id=KEY_ID,
            secret_access_key=SECRET,
            client_options={"allow_http": True},
        )
        return {each["path"] for each in obstore.list(store).collect()}

    def credentials_that_cannot_delete(self, resource: str = "*") -> dict[str, str]:
        statements = [
            {"Effect": "Allow", "Action": ["s3:*"], "Resource": ["arn:aws:s3:::*"]},
            {"Effect": "Deny", "Action": ["s3:DeleteObject"], "Resource": [f"arn:aws:s3:::{resource}"]},
        ]
        policy = json.dumps({"Version": "2012-10-17", "Statement": statements})
        form = urlencode({"Action": "AssumeRole", "Version": "2011-06-15", "Policy": policy}).encode()
        headers = {"content-type": "application/x-www-form-urlencoded"}
        answer = dict(re.findall(r"<(\w+)>([^<]+)<", self.request("POST", "/", "", form, headers, "sts")))
        return {
            "AWS_ACCESS_KEY_ID": answer["AccessKeyId"],
            "AWS_SECRET_ACCESS_KEY": answer["SecretAccessKey"],
            "AWS_SESSION_TOKEN": answer["SessionToken"],
        }

    def request(
        self,
        method: str,
        path: str,
        query: str = "",
        body: bytes = b"",
        headers: dict[str, str] | None = None,
        service: str = "s3",
    ) -> str:
        """Signed here, for what obstore cannot ask."""
        stamp, digest = datetime.now(UTC).strftime("%Y%m%dT%H%M%SZ"), hashlib.sha256(body).hexdigest()
        signed = {"host": f"127.0.0.1:{self.port}", "x-amz-content-sha256": digest, "x-amz-date": stamp}
        scope, names = f"{stamp[:8]}/us-east-1/{service}/aws4_request", ";".join(signed)
        lines = [
            method,
            path,
            query,
            *(f"{name}:{value}" for name, value in signed.items()),
            "",
            names,
            digest,
        ]
        summary = hashlib.sha256("\n".join(lines).encode()).hexdigest()
        key = f"AWS4{SECRET}".encode()
        for part in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{stamp}\n{scope}\n{summary}"):
            key = hmac.digest(key, part.encode(), "sha256")
        signed["authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={KEY_ID}/{scope}, SignedHeaders={names}, Signature={key.hex()}"
        )
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, f"{path}?{query}", body, signed | (headers or {}))
            answer = connection.getresponse()
            text = answer.read().decode()
        finally:
            connection.close()
        if answer.status >= 300:
            raise RuntimeError(f"{method} {path}: {answer.status} {text}")
        return text


@dataclass
class Proxy:
    endpoint: str = ""
    latency: float = 0.0
    # Called with each request's method before it is passed on. A status that it returns is the answer.
    before: Callable[[str], int | None] = lambda method: None
    # The same once the server has acted, which makes an answer that is lost.
    after: Callable[[str], int | None] = lambda method: None


@contextmanager
def proxy_to(endpoint: str) -> Iterator[Proxy]:
    proxy = Proxy()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def forward(self) -> None:
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            time.sleep(proxy.latency)
            if status := proxy.before(self.command):
                return self.answer(status, [("content-length", "0")], b"")
            upstream = http.client.HTTPConnection(urlsplit(endpoint).netloc)
            upstream.request(self.command, self.path, body, dict(self.headers))
            answer = upstream.getresponse()
            content = answer.read()
            upstream.close()
            if status := proxy.after(self.command):
                return self.answer(status, [("content-length", "0")], b"")
            headers = [pair for pair in answer.getheaders() if pair[0].lower() != "transfer-encoding"]
            if answer.getheader("content-length") is None:
                headers.append(("content-length", str(len(content))))
            return self.answer(answer.status, headers, content)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward

        def answer(self, status: int, headers: list[tuple[str, str]], content: bytes) -> None:
            self.send_response_only(status)
            for name, value in headers:
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_: Any) -> None:
            pass

    class Listener(ThreadingHTTPServer):
        request_queue_size = 128

    with Listener(("127.0.0.1", 0), Handler) as server:
        proxy.endpoint = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield proxy
        finally:
            server.shutdown()
