"""A private certificate authority, made with the openssl command."""

import base64
import ssl
import subprocess

# Python's crypt module made the hash.
PASSWORD, BCRYPT = "U*U", "$2a$05$CCCCCCCCCCCCCCCCCCCCC.E5YPO9kmyuRGyh0XouQYb4YMJKvyOeW"


def login(user, password=PASSWORD):
    """The value of an Authorization header."""
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


class Authority:
    """It writes `ca.crt`, and for each certificate NAME.crt and NAME.key."""

    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self._make("ca")

    def _make(self, name, *more):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        files = ["-keyout", f"{name}.key", "-out", f"{name}.crt"]
        command = ["openssl", "req", "-x509", *key, *files, "-subj", f"/CN={name}", *more]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)

    def issue(self, name, names=None):
        extensions = ["-addext", f"subjectAltName={names or 'DNS:' + name}"]
        extensions += ["-addext", "basicConstraints=CA:FALSE"]
        self._make(name, "-CA", "ca.crt", "-CAkey", "ca.key", *extensions)
        return self

    def client(self, name=None, issuer=None):
        """A client's context that trusts this authority, with that certificate."""
        context = ssl.create_default_context(cafile=self.folder / "ca.crt")
        if name:
            folder = (issuer or self).folder
            context.load_cert_chain(folder / f"{name}.crt", folder / f"{name}.key")
        return context
