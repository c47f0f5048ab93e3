"""One pull request on a stand-in for GitHub's REST and GraphQL APIs, for the real `gh`.

It follows GitHub's documentation and schema, and the wording of errors that users have reported.
`gh` reaches it as its proxy for every host, so no request can go anywhere else.
"""

import itertools
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from tests.support.world import TOOLS

HOST = "github.localhost"  # the one host that gh talks to without TLS
NUMBER = 7
URL = f"http://{HOST}/acme/shop/pull/{NUMBER}"
PULL = f"/repos/acme/shop/pulls/{NUMBER}"
BOT = "github-actions[bot]"
MAX_BODY = 65_536
DENIED = "Resource not accessible by integration"


@dataclass
class Answer:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


@dataclass
class Fault:
    """Replaces the answer to one request that has `when` in its method, path or body."""

    when: str
    answer: Answer
    skip: int = 0  # so many such requests pass first
    is_carried_out: bool = False


def unprocessable(cause):
    return Answer(422, {"message": "Unprocessable Entity", "errors": [cause]})


def graphql_error(kind, message, headers=None):
    return Answer(200, {"errors": [{"type": kind, "message": message}]}, headers or {})


class GitHub:
    """The world's project is the repository, and its HEAD is the pull request's head."""

    def __init__(self, world, program=TOOLS / "github/bin/gh"):
        assert program.exists(), f"{program} is missing: run tests/setup --all"
        self.world = world
        self.base = world.git("rev-parse", "HEAD").strip()
        self.head = self.base
        self.title = "Add statistics"
        self.viewer = BOT
        self.is_fork = False
        self.can_write = {"pull-requests", "contents"}
        self.permissions = {"maria": "write", "reader": "read"}
        self.page_size = 100  # of GraphQL, which may give fewer nodes than were asked for
        self.reviews, self.threads, self.comments = [], [], []
        self.faults, self.requests = [], []
        self._ids = itertools.count(1)
        server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        server.github = self
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        world.callback(server.server_close)
        world.callback(server.shutdown)
        proxy = f"http://127.0.0.1:{server.server_port}"
        settings = f"HTTP_PROXY={proxy} HTTPS_PROXY={proxy} GH_TELEMETRY=false DO_NOT_TRACK=1"
        account = f"GH_HOST={HOST} GH_REPO={HOST}/acme/shop GH_TOKEN=dummy"
        world.program("gh", f'{settings} {account} exec "{program}" "$@"')

    def push(self, files, message="change"):
        self.world.commit(files, message)
        self.head = self.world.git("rev-parse", "HEAD").strip()
        self.world.git("update-ref", f"refs/pull/{NUMBER}/head", self.head)

    def note(self, login, body, state="SUBMITTED"):
        number = next(self._ids)
        created = f"2027-01-01T00:{number // 60 % 60:02}:{number % 60:02}Z"
        return {"id": f"C{number}", "login": login, "body": body, "at": created, "state": state}

    def thread(self, title):
        """The latest thread that begins with this text."""
        return [each for each in self.threads if title in each["comments"][0]["body"]][-1]

    def reply(self, title, login, body):
        self.thread(title)["comments"].append(self.note(login, body))

    @property
    def visible(self):
        """All that a reader sees."""
        notes = [*self.reviews, *(each for thread in self.threads for each in thread["comments"])]
        return re.sub(r"(?m)^<!-- .* -->$", "", "\n".join(note["body"] for note in notes))

    def handle(self, method, address, payload):
        request = f"{method} {address.path} {json.dumps(payload)}"
        self.requests.append(request)
        fault = next((each for each in self.faults if each.when in request), None)
        if fault and fault.skip:
            fault.skip -= 1
        elif fault:
            self.faults.remove(fault)
            if fault.is_carried_out:
                self._route(method, address, payload)
            return fault.answer
        return self._route(method, address, payload)

    def _route(self, method, address, payload):
        route = f"{method} {address.path}"
        if route == "POST /graphql":
            return self._graphql(payload["query"], payload.get("variables", {}))
        if route == f"GET {PULL}":
            return Answer(200, {"base": {"sha": self.base}, "head": {"sha": self.head}})
        if route == f"GET {PULL}/files":
            query = {name: int(values[0]) for name, values in parse_qs(address.query).items()}
            size = min(query.get("per_page", 30), 100)
            start = (query.get("page", 1) - 1) * size
            return Answer(200, self._files(self.head)[start : start + size])
        if route == f"POST {PULL}/reviews":
            return self._create_review(payload)
        if found := re.fullmatch("GET /repos/acme/shop/collaborators/(.+)/permission", route):
            return Answer(200, {"permission": self.permissions.get(found[1], "none")})
        return Answer(404, {"message": "Not Found"})

    def _files(self, commit):
        diff = self.world.git("-c", "core.quotePath=false", "diff", f"{self.base}...{commit}")
        files = []
        for section in re.split(r"(?m)^diff --git ", diff)[1:]:
            name = section.partition("\n")[0].rpartition(" b/")[2]
            _, start, rest = section.partition("\n@@")
            files.append({"filename": name, "patch": (start + rest).strip("\n")})
        return files

    def _create_review(self, payload):
        if "pull-requests" not in self.can_write:
            return Answer(403, {"message": DENIED})
        commit = payload.get("commit_id", self.head)
        if commit not in self.world.git("rev-list", f"{self.base}..{self.head}").split():
            return unprocessable("The commitOID is not part of the pull request")
        comments = payload.get("comments", [])
        if any(len(each["body"]) > MAX_BODY for each in (payload, *comments)):
            return unprocessable("Body is too long (maximum is 65536 characters)")
        patches = {file["filename"]: file["patch"] for file in self._files(commit)}
        for comment in comments:
            if cause := _refuse_place(comment, patches):
                return unprocessable(f"Pull request review thread {cause}")
        state = "COMMENTED" if payload.get("event") == "COMMENT" else "PENDING"
        review = self.note(self.viewer, payload["body"], state) | {"commit": commit}
        self.reviews.append(review)
        for comment in comments:
            first = self.note(self.viewer, comment["body"])
            thread = {"id": f"T{first['id']}", "isResolved": False, "comments": [first]}
            self.threads.append(comment | thread)
        return Answer(200, {"html_url": f"{URL}#pullrequestreview-{len(self.reviews)}"})

    def _graphql(self, query, variables):
        if any(int(size) > 100 for size in re.findall(r"first: (\d+)", query)):
            return graphql_error("EXCESSIVE_PAGINATION", "Requesting too many records.")
        threads = {thread["id"]: thread for thread in self.threads}
        after = int(variables.get("after") or 0)
        if "resolveReviewThread" in query:
            if "contents" not in self.can_write:
                return graphql_error("FORBIDDEN", DENIED)
            threads[variables["id"]]["isResolved"] = True
            data = {"resolveReviewThread": {"thread": {"id": variables["id"]}}}
        elif "node(id:" in query:
            comments = threads[variables["id"]]["comments"]
            data = {"node": {"comments": self._page(comments, after, self._note_node)}}
        elif NUMBER not in variables.values():
            return graphql_error("NOT_FOUND", "Could not resolve to a PullRequest.")
        else:
            data = {"repository": {"pullRequest": self._pull_node(after)}}
        return Answer(200, {"data": _only(data, set(re.findall(r"\w+", query)))})

    def _pull_node(self, after):
        return {
            "id": "PR7",
            "number": NUMBER,
            "url": URL,
            "title": self.title,
            "body": "It computes a mean.",
            "baseRefOid": self.base,
            "headRefOid": self.head,
            "isCrossRepository": self.is_fork,
            "reviews": self._page(self.reviews, after, self._note_node),
            "comments": self._page(self.comments, after, self._note_node),
            "reviewThreads": self._page(self.threads, after, self._thread_node),
        }

    def _page(self, items, start, to_node):
        end = start + self.page_size
        info = {"hasNextPage": end < len(items), "endCursor": str(end)}
        return {"pageInfo": info, "nodes": [to_node(item) for item in items[start:end]]}

    def _thread_node(self, thread):
        return thread | {"comments": self._page(thread["comments"], 0, self._note_node)}

    def _note_node(self, note):
        login = note["login"]
        # GraphQL gives a bot's login without `[bot]`, and no author for a deleted account.
        author = login and {
            "__typename": "Bot" if login.endswith("[bot]") else "User",
            "login": login.removesuffix("[bot]"),
        }
        facts = {"createdAt": note["at"], "viewerDidAuthor": login == self.viewer}
        return note | facts | {"author": author}


def _refuse_place(comment, patches):
    if comment["path"] not in patches:
        return "path is invalid"
    hunk_of = {}
    for hunk in re.split(r"(?m)^@@ ", patches[comment["path"]])[1:]:
        header, *lines = hunk.split("\n")
        numbers = itertools.count(int(re.search(r"\+(\d+)", header)[1]))
        hunk_of |= {next(numbers): header for line in lines if line[:1] in ("+", " ")}
    if comment["side"] != "RIGHT" or comment["line"] not in hunk_of:
        return "line must be part of the diff"
    if "start_line" not in comment:
        return None
    if comment["start_line"] >= comment["line"]:
        return "start line must precede the end line."
    if hunk_of.get(comment["start_line"]) != hunk_of[comment["line"]]:
        return "start line must be part of the same hunk as the line."
    return None


def _only(value, names):
    """Keep the fields that the query names."""
    if isinstance(value, list):
        return [_only(item, names) for item in value]
    if isinstance(value, dict):
        return {name: _only(item, names) for name, item in value.items() if name in names}
    return value


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        data = self._read_body()
        address = urlsplit(self.path)
        if address.hostname != f"api.{HOST}" or self.headers["Authorization"] != "token dummy":
            answer = Answer(401, {"message": "Bad credentials"})
        else:
            answer = self.server.github.handle(self.command, address, json.loads(data or "null"))
        body = json.dumps(answer.body).encode()
        self.send_response(answer.status)
        usual = {"Content-Type": "application/json; charset=utf-8", "X-RateLimit-Remaining": "900"}
        for name, value in (usual | answer.headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def _read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        data = b""
        while size := int(self.rfile.readline(), 16):
            data += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return data

    def log_message(self, *args):
        pass
