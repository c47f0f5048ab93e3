"""A stand-in for the registries of npm, pip, Cargo and Go. Each has one package, called `pad`."""

import hashlib
import io
import json
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

WHEEL = "pad-1.0.0-py3-none-any.whl"
GO_MODULE = "example.invalid/pad"


def make_tar(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return buffer.getvalue()


def make_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def list_npm_pages(url):
    manifest = {"name": "pad", "version": "1.0.0"}
    versions = {"1.0.0": {**manifest, "dist": {"tarball": f"{url}/npm/pad.tgz"}}}
    return {
        "/npm/pad": json.dumps({"dist-tags": {"latest": "1.0.0"}, "versions": versions}),
        "/npm/pad.tgz": make_tar({"package/package.json": json.dumps(manifest)}),
    }


def list_python_pages():
    wheel = {
        "pad.py": "",
        "pad-1.0.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: pad\nVersion: 1.0.0\n",
        "pad-1.0.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
        "pad-1.0.0.dist-info/RECORD": "",
    }
    return {"/simple/pad/": f'<a href="/{WHEEL}">{WHEEL}</a>', f"/{WHEEL}": make_zip(wheel)}


def list_cargo_pages(url):
    manifest = '[package]\nname = "pad"\nversion = "1.0.0"\n'
    crate = make_tar({"pad-1.0.0/Cargo.toml": manifest, "pad-1.0.0/src/lib.rs": ""})
    checksum = hashlib.sha256(crate).hexdigest()
    entry = {"name": "pad", "vers": "1.0.0", "deps": [], "features": {}, "cksum": checksum}
    return {
        "/cargo/config.json": json.dumps({"dl": f"{url}/crates"}),
        "/cargo/3/p/pad": json.dumps(entry),
        "/crates/pad/1.0.0/download": crate,
    }


def list_go_pages():
    manifest = f"module {GO_MODULE}\n"
    top = f"{GO_MODULE}@v1.0.0"
    pages = {
        "list": "v1.0.0\n",
        "v1.0.0.info": '{"Version": "v1.0.0"}',
        "v1.0.0.mod": manifest,
        "v1.0.0.zip": make_zip({f"{top}/go.mod": manifest, f"{top}/pad.go": "package pad\n"}),
    }
    return {f"/go/{GO_MODULE}/@v/{name}": page for name, page in pages.items()}


class RegistryHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def do_HEAD(self):
        page = self.server.pages.get(self.path, b"")
        body = page.encode() if isinstance(page, str) else page
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def log_message(self, *args):
        pass


@contextmanager
def serve():
    """Yield the URL, which is on loopback."""
    with ThreadingHTTPServer(("127.0.0.1", 0), RegistryHandler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        server.pages = list_npm_pages(url) | list_python_pages()
        server.pages |= list_cargo_pages(url) | list_go_pages()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield url
        finally:
            server.shutdown()
