"""Google's token service, for one service account's key and one person's sign-in."""

import base64
import json
import time
from urllib.parse import parse_qsl

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from .calls import Json, require
from .iam import Principal

EMAIL = "installer@example.test"


def decode(part: str) -> bytes:
    return base64.urlsafe_b64decode(part + "==")


class Tokens:
    def __init__(self, url: str, holder: Principal) -> None:
        self.url, self.holder, self.key = url, holder, rsa.generate_private_key(65537, 2048)
        self.refresh_token = "1//a-refresh-token"

    def key_file(self) -> Json:
        pem = self.key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        return {"type": "service_account", "client_email": EMAIL, "private_key": pem.decode(), "token_uri": self.url}

    def sign_in_file(self) -> Json:
        client = {"client_id": "gcloud", "client_secret": "not-secret"}
        return client | {"type": "authorized_user", "refresh_token": self.refresh_token, "token_uri": self.url}

    def serve(self, data: bytes) -> tuple[int, Json]:
        form = dict(parse_qsl(data.decode()))
        if form["grant_type"] == "refresh_token":
            refusal = None if form["refresh_token"] == self.refresh_token else "Token has been expired or revoked."
        else:
            require(form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer", "the grant is unknown")
            refusal = None if self.is_signed(form["assertion"]) else "Invalid JWT Signature."
        if refusal:
            return 400, {"error": "invalid_grant", "error_description": refusal}
        return 200, {"access_token": self.holder.token, "expires_in": 3599, "token_type": "Bearer"}

    def is_signed(self, assertion: str) -> bool:
        header, claims, signature = assertion.split(".")
        said = json.loads(decode(header)) | json.loads(decode(claims))
        require((said["alg"], said["iss"], said["aud"]) == ("RS256", EMAIL, self.url), f"{said} is not for here")
        require(said["iat"] <= time.time() < said["exp"] <= said["iat"] + 3600 and said["scope"], f"{said} does not hold")
        try:
            self.key.public_key().verify(decode(signature), f"{header}.{claims}".encode(), padding.PKCS1v15(), hashes.SHA256())
        except InvalidSignature:
            return False
        return True
