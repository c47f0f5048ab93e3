"""GitHub's REST and GraphQL APIs through `gh api`, with their pages and rate limits."""

import itertools
import json
import re
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ro.codec import Json
from ro.errors import UNAVAILABLE, RoError
from ro.process import cancellation, clock
from ro.review import gh
from ro.review.pull_requests import PullRequest

PAGE_SIZE = 100
MAX_WAIT_SECONDS = 300  # for all the rate limits of one run
DEFAULT_WAIT_SECONDS = 60  # what GitHub asks for where it names no time
RETRY_SECONDS = 1
ATTEMPTS = 3

NO_ANSWER = 0
FORBIDDEN = 403
NOT_FOUND = 404
UNPROCESSABLE = 422
RATE_LIMITED = 429
SERVER_ERROR = 500
# GraphQL answers with status 200, and gives a type of error.
_STATUS_BY_ERROR_TYPE = {
    "FORBIDDEN": FORBIDDEN,
    "INSUFFICIENT_SCOPES": FORBIDDEN,
    "NOT_FOUND": NOT_FOUND,
    "RATE_LIMIT": RATE_LIMITED,
    "RATE_LIMITED": RATE_LIMITED,
}


class GitHubError(RoError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message, UNAVAILABLE)
        self.status = status

    @property
    def is_denied(self) -> bool:
        """Whether the token lacks the right. GitHub may say that with a 404."""
        return self.status in (FORBIDDEN, NOT_FOUND)

    @property
    def is_uncertain(self) -> bool:
        """Whether the request may have been carried out all the same."""
        return self.status == NO_ANSWER or self.status >= SERVER_ERROR


class HttpAnswer(NamedTuple):
    status: int
    headers: Mapping[str, str]  # by their names in lower case
    body: Any  # None if it is no JSON


class GitHubClient:
    """Makes requests about one pull request."""

    def __init__(self, root: Path, pull: PullRequest, say: Callable[[str], None]) -> None:
        self.pull = pull
        self._root = root
        self._say = say
        self._waited = 0.0

    def get(self, path: str) -> Any:
        return self._repeat("GET", path, None)

    def get_pages(self, path: str) -> Iterator[Json]:
        for page in itertools.count(1):
            items = self.get(f"{path}?per_page={PAGE_SIZE}&page={page}")
            yield from items
            if len(items) < PAGE_SIZE:
                return

    def post(self, path: str, payload: Json) -> Any:
        """Create something. This is not tried again after an error that `is_uncertain`."""
        return self._send("POST", path, payload)

    def graphql(self, query: str, variables: Json) -> Any:
        """Run a query, or a mutation that does no harm if it is run twice."""
        return self._repeat("POST", "graphql", {"query": query, "variables": variables})["data"]

    def _repeat(self, method: str, path: str, payload: Json | None) -> Any:
        for _ in range(ATTEMPTS - 1):
            try:
                return self._send(method, path, payload)
            except GitHubError as error:
                if not error.is_uncertain:
                    raise
            pause(RETRY_SECONDS)
        return self._send(method, path, payload)

    def _send(self, method: str, path: str, payload: Json | None) -> Any:
        """Make a request, and wait out the rate limits that refuse it."""
        while True:
            answer = self._ask_gh(method, path, payload)
            error = _find_error(answer)
            if not error:
                return answer.body
            if error.status != RATE_LIMITED:
                raise error
            # Each wait is at least as long as all before it, since GitHub asks for that.
            seconds = max(_seconds_to_wait(answer.headers), self._waited, RETRY_SECONDS)
            if self._waited + seconds > MAX_WAIT_SECONDS:
                message = f"GitHub's rate limit holds for {seconds:,.0f} s more."
                raise GitHubError(message, RATE_LIMITED)
            self._say(f"Waiting {seconds:.0f} s for GitHub's rate limit")
            self._waited += seconds
            pause(seconds)

    def _ask_gh(self, method: str, path: str, payload: Json | None) -> HttpAnswer:
        args = ["api", "--include", "--hostname", self.pull.host, "--method", method, path]
        if payload is not None:
            args += ["--input", "-"]
        try:
            done = gh.run(self._root, *args, stdin=json.dumps(payload).encode())
        except RoError as error:
            raise GitHubError(str(error), NO_ANSWER) from error
        answer = parse_answer(done.stdout.decode(errors="replace"))
        if not answer:
            raise GitHubError(f"GitHub did not answer: {done.cause}", NO_ANSWER)
        return answer


def pause(seconds: float) -> None:
    """Wait, unless the run is cancelled."""
    end = clock.now() + seconds
    while clock.now() < end:
        cancellation.check()
        time.sleep(0.05)


def parse_answer(output: str) -> HttpAnswer | None:
    """Read what `gh api --include` prints."""
    status = re.match(r"HTTP/\S+ ([0-9]{3})", output)
    if not status:
        return None
    head, _, text = output.replace("\r\n", "\n").partition("\n\n")
    lines = [line.partition(":") for line in head.split("\n")[1:]]
    headers = {name.lower(): value.strip() for name, _, value in lines}
    try:
        body = json.loads(text)
    except ValueError:
        body = None
    return HttpAnswer(int(status[1]), headers, body)


def _find_error(answer: HttpAnswer) -> GitHubError | None:
    status = answer.status
    fields = answer.body if isinstance(answer.body, dict) else {}
    errors = [_as_error(each) for each in fields.get("errors") or ()]
    if status < 300:
        if answer.body is None:
            return GitHubError("GitHub's answer was cut off.", NO_ANSWER)
        if not errors:
            return None
        status = _STATUS_BY_ERROR_TYPE.get(errors[0].get("type", ""), SERVER_ERROR)
    messages = [each.get("message") for each in (fields, *errors)]
    cause = ": ".join(filter(None, messages)).rstrip(".") or "no reason"
    if status == FORBIDDEN and _is_rate_limit(answer.headers, cause):
        status = RATE_LIMITED
    return GitHubError(f"GitHub answered {answer.status} ({cause}).", status)


def _as_error(entry: object) -> Json:
    """GitHub lists some errors as objects, and some as strings."""
    if isinstance(entry, dict):
        return entry
    return {"message": str(entry)}


def _is_rate_limit(headers: Mapping[str, str], cause: str) -> bool:
    is_spent = headers.get("x-ratelimit-remaining") == "0"
    return is_spent or "retry-after" in headers or "rate limit" in cause.lower()


def _seconds_to_wait(headers: Mapping[str, str]) -> float:
    if headers.get("retry-after", "").isdecimal():
        return int(headers["retry-after"])
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return int(reset) + 1 - time.time()
    return DEFAULT_WAIT_SECONDS
