"""Sign-in through nginx, which ends TLS as a deployment's proxy does."""

import http.client
import re
import ssl
import subprocess
from contextlib import closing
from urllib.parse import urlencode

import pytest

from tests.support.servers import Server, find_program
from tests.support.serving import Serving

PASSWORD = "a long pass phrase"
CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate certificate.pem; ssl_certificate_key key.pem;
        location / {{
            proxy_pass {upstream};
            proxy_set_header Host $http_host;
            proxy_set_header X-Forwarded-Proto $scheme;
            proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
        }}
    }}
}}
"""


class Proxy(Server):
    def __init__(self, upstream):
        self.program = find_program("nginx")
        super().__init__()
        (self.folder / "nginx.conf").write_text(CONFIGURATION.format(port=self.port, upstream=upstream))
        request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem -subj /CN=almanac"
        command = [find_program("openssl"), *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)

    def command(self):
        return [self.program, "-p", str(self.folder), "-c", "nginx.conf", "-e", "stderr"]

    def request(self, source, method, body=None, **headers):
        trust = ssl.create_default_context(cafile=self.folder / "certificate.pem")
        options = {"context": trust, "source_address": (source, 0)}
        with closing(http.client.HTTPSConnection("127.0.0.1", self.port, **options)) as connection:
            connection.request(method, "/admin/login/", body, {"Host": "almanac.example", **headers})
            response = connection.getresponse()
            response.read()
            return response

    def sign_in(self, source, password, **headers):
        cookie = self.request(source, "GET").headers["Set-Cookie"]
        token = re.match(r"csrftoken=(\w+)", cookie)[1]
        form = urlencode({"username": "root", "password": password, "csrfmiddlewaretoken": token})
        headers |= {"Content-Type": "application/x-www-form-urlencoded", "Origin": "https://almanac.example"}
        return self.request(source, "POST", form, Cookie=f"csrftoken={token}", **headers)


@pytest.mark.slow
def test_cookies_are_secure_and_a_lockout_is_for_the_clients_own_address(production):
    production.environment |= {
        "DJANGO_SUPERUSER_PASSWORD": PASSWORD,
        "ALMANAC_ALLOWED_HOSTS": "almanac.example",
    }
    production.run("createsuperuser", "--noinput", "--username=root", "--email=")
    with Serving(production, "web") as server, Proxy(server.url) as proxy:
        guesses = [proxy.sign_in("127.0.0.2", "a guess").status for _ in range(5)]
        assert guesses == [200, 200, 200, 200, 429]
        assert proxy.sign_in("127.0.0.2", PASSWORD, **{"X-Forwarded-For": "127.0.0.4"}).status == 429
        welcome = proxy.sign_in("127.0.0.3", PASSWORD)
        cookies = {cookie.partition("=")[0]: cookie for cookie in welcome.headers.get_all("Set-Cookie")}
        assert welcome.status == 302 and all("Secure" in cookie for cookie in cookies.values())
        assert (
            "HttpOnly" in cookies["sessionid"] and "max-age" in welcome.headers["Strict-Transport-Security"]
        )
        assert "address: 127.0.0.2" in production.run("audit", "list", "--action=sign_in.lock").stdout
        production.run("users", "unlock", "root")
        assert proxy.sign_in("127.0.0.2", PASSWORD).status == 302
