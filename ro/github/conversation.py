"""Reads what has been said on a pull request, and resolves its threads."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ro.codec import Json
from ro.github import markers
from ro.github.client import PAGE_SIZE, GitHubClient

_COMMENT = "id body createdAt viewerDidAuthor author { __typename login }"
_PAGE_INFO = "pageInfo { hasNextPage endCursor }"
_THREAD_COMMENTS = f"{_PAGE_INFO} nodes {{ {_COMMENT} state }}"
_THREAD = f"id isResolved comments(first: {PAGE_SIZE}) {{ {_THREAD_COMMENTS} }}"
_PULL_QUERY = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) { %s(first: %d, after: $after) { %s nodes { %s } } }
  }
}"""
_THREAD_QUERY = """
query($id: ID!, $after: String) {
  node(id: $id) { ... on PullRequestReviewThread { comments(first: %d, after: $after) { %s } } }
}"""
_RESOLVE = "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { id } } }"


class PullComment(NamedTuple):
    id: str
    body: str
    created: str  # ISO 8601 in UTC, so it sorts
    author: str  # "" for an account that is gone
    is_own: bool  # by the account that ro posts as
    is_by_bot: bool


class FindingThread(NamedTuple):
    """A thread that one of ro's inline comments began."""

    id: str
    label: markers.FindingLabel
    is_resolved: bool
    replies: Sequence[PullComment]

    @property
    def has_person(self) -> bool:
        # ro never replies, so a reply from its own account is a person's too.
        return not all(reply.is_by_bot for reply in self.replies)


class PullConversation(NamedTuple):
    own_reviews: Sequence[str]  # their bodies, the oldest first
    threads: Sequence[FindingThread]
    comments: Sequence[PullComment]  # those outside any thread

    @property
    def shown(self) -> set[markers.FindingLabel]:
        """The findings that have been posted."""
        return {label for body in self.own_reviews for label in markers.read_labels(body)}


def read(client: GitHubClient) -> PullConversation:
    reviews = _to_comments(list(_list_nodes(client, "reviews", f"{_COMMENT} state")))
    threads = [_read_thread(client, node) for node in _list_nodes(client, "reviewThreads", _THREAD)]
    return PullConversation(
        own_reviews=[review.body for review in reviews if review.is_own],
        threads=[thread for thread in threads if thread],
        comments=_to_comments(list(_list_nodes(client, "comments", _COMMENT))),
    )


def resolve(client: GitHubClient, thread: FindingThread) -> None:
    client.graphql(_RESOLVE, {"id": thread.id})


def _list_nodes(client: GitHubClient, connection: str, fields: str) -> Iterator[Json]:
    owner, name = client.pull.repository.split("/")
    query = _PULL_QUERY % (connection, PAGE_SIZE, _PAGE_INFO, fields)
    variables: Json = {"owner": owner, "name": name, "number": client.pull.number, "after": None}
    while True:
        page = client.graphql(query, variables)["repository"]["pullRequest"][connection]
        yield from filter(None, page["nodes"])
        if not page["pageInfo"]["hasNextPage"]:
            return
        variables["after"] = page["pageInfo"]["endCursor"]


def _read_thread(client: GitHubClient, node: Json) -> FindingThread | None:
    """Return the thread with all its replies, if ro began it."""
    page = node["comments"]
    comments = _to_comments(page["nodes"])
    if not (comments and comments[0].is_own):
        return None
    labels = markers.read_labels(comments[0].body)
    if not labels:
        return None
    query = _THREAD_QUERY % (PAGE_SIZE, _THREAD_COMMENTS)
    while page["pageInfo"]["hasNextPage"]:
        variables = {"id": node["id"], "after": page["pageInfo"]["endCursor"]}
        page = client.graphql(query, variables)["node"]["comments"]
        comments += _to_comments(page["nodes"])
    return FindingThread(node["id"], labels[0], node["isResolved"], comments[1:])


def _to_comments(nodes: list[Json]) -> list[PullComment]:
    """Leave out the drafts, which GitHub shows to their author."""
    return [_to_comment(node) for node in nodes if node and node.get("state") != "PENDING"]


def _to_comment(node: Json) -> PullComment:
    author = node["author"] or {}
    return PullComment(
        id=node["id"],
        body=node["body"],
        created=node["createdAt"],
        author=author.get("login", ""),
        is_own=node["viewerDidAuthor"],
        is_by_bot=author.get("__typename") == "Bot",
    )
