"""A small OpenID Connect provider under /oidc, and a GitHub Enterprise under /github."""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt


class Provider(HTTPServer):
    """It takes whoever comes for `person`, and checks the client's secret, the code and PKCE."""

    def __init__(self, listener):
        super().__init__(listener.getsockname(), Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.server_activate()
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.codes, self.tokens = {}, {}
        self.reset()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reset(self):
        self.person, self.audience, self.is_down = (7, "New.Comer"), "hub", False


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        if self.server.is_down:
            self.send_error(503)
        elif address.path == "/oidc/.well-known/openid-configuration":
            self.reply(self.configuration())
        elif address.path.endswith("/authorize"):
            self.authorize(dict(parse_qsl(address.query)))
        else:
            id, name = self.server.tokens[self.headers["Authorization"].split()[1]]
            self.reply(
                {
                    "/oidc/userinfo": {"sub": str(id), "preferred_username": name},
                    "/github/api/v3/user": {"id": id, "login": name},
                }[address.path]
            )

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        asked, person = self.server.codes.pop(form["code"], ({}, None))
        digest = hashlib.sha256(form["code_verifier"].encode()).digest()
        challenge = base64.urlsafe_b64encode(digest).decode().rstrip("=")
        expected = ("hub-secret", asked.get("code_challenge"), asked.get("redirect_uri"))
        if (form["client_secret"], challenge, form["redirect_uri"]) != expected:
            self.send_error(400)
            return
        self.server.tokens[token := secrets.token_hex()] = person
        claims = {"iss": f"{self.server.url}/oidc", "aud": self.server.audience}
        claims |= {"sub": str(person[0]), "exp": time.time() + 60}
        self.reply({"access_token": token, "id_token": jwt.encode(claims, secrets.token_hex())})

    def configuration(self):
        issuer = f"{self.server.url}/oidc"
        return {
            "issuer": issuer,
            "authorization_endpoint": f"{issuer}/authorize",
            "token_endpoint": f"{issuer}/token",
            "userinfo_endpoint": f"{issuer}/userinfo",
            "jwks_uri": f"{issuer}/keys",
        }

    def authorize(self, asked):
        answer = {"state": asked["state"], "error": "access_denied"}
        if self.server.person:
            self.server.codes[code := secrets.token_hex()] = asked, self.server.person
            answer = {"state": asked["state"], "code": code}
        self.send_response(302)
        self.send_header("Location", f"{asked['redirect_uri']}?{urlencode(answer)}")
        self.end_headers()

    def reply(self, document):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def log_message(self, *_):
        pass
