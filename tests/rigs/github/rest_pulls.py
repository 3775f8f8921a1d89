"""REST: pull requests, their reviews and their merges."""

from tests.rigs.github import merging, pulls, rest_issues, shapes
from tests.rigs.github.model import not_found
from tests.rigs.github.routing import route
from tests.rigs.github.traffic import Response
from tests.rigs.github.world import found

REVIEW_STATES = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}


@route("GET /pulls", "pull_requests")
def list_pulls(call):
    query, owner = call.query, call.world.owner
    head = query.get("head", "")  # ignored unless it names an owner
    shown = [
        pull
        for pull in call.world.pulls()
        if query.get("state", "open") in ("all", pull.state)
        and query.get("base", pull.base) == pull.base
        and (":" not in head or head == f"{(pull.fork or owner).login}:{pull.branch}")
    ]
    return call.page(shown if query.get("direction") == "asc" else shown[::-1], shapes.listed_pull)


@route("POST /pulls", "pull_requests", 201)
def create_pull(call):
    branch, body = call.need("head").removeprefix(f"{call.world.owner.login}:"), call.body
    place = (branch, call.need("base"), body.get("draft", False))
    return shapes.pull(call.world, pulls.create(call.world, call.token, call.need("title"), body.get("body"), *place))


@route("GET /pulls/{pull_number}", "pull_requests|contents")
def get_pull(call, number):
    pull = call.world.pull(number)
    return shapes.pull(call.world, pull, pulls.read_merge_state(call.world, pull))


@route("PATCH /pulls/{pull_number}", "pull_requests")
def update_pull(call, number):
    pull = call.world.pull(number)
    if "base" in call.body:
        pulls.retarget(call.world, pull, call.body["base"])
    rest_issues.update(call, pull)
    return shapes.pull(call.world, pull)


@route("GET /pulls/{pull_number}/reviews", "pull_requests")
def list_reviews(call, number):
    return call.page(call.world.pull(number).reviews, shapes.review)


@route("POST /pulls/{pull_number}/reviews", "pull_requests")
def create_review(call, number):
    inline = [(each["path"], each["line"], each["body"]) for each in call.body.get("comments", ())]
    details = (REVIEW_STATES[call.need("event")], call.body.get("body", ""), inline, call.body.get("commit_id"))
    return shapes.review(call.world, pulls.review(call.world, call.token, call.world.pull(number), *details))


@route("GET /pulls/{pull_number}/comments", "pull_requests")
def list_inline_comments(call, number):
    pairs = [(review, comment) for review in call.world.pull(number).reviews for comment in review.inline]
    return call.page(pairs, lambda world, pair: shapes.inline_comment(world, *pair))


@route("GET /pulls/{pull_number}/reviews/{review_id}", "pull_requests")
def get_review(call, number, id):
    reviews = {review.id: review for review in call.world.pull(number).reviews}
    return call.rendered(shapes.review(call.world, found(reviews, id)))


@route("GET /pulls/comments/{comment_id}", "pull_requests")
def get_inline_comment(call, id):
    reviews = [review for pull in call.world.pulls() for review in pull.reviews]
    pairs = {comment.id: (review, comment) for review in reviews for comment in review.inline}
    return call.rendered(shapes.inline_comment(call.world, *found(pairs, id)))


@route("POST /pulls/{pull_number}/comments/{comment_id}/replies", "pull_requests", 201)
def reply(call, number, id):
    review = pulls.reply(call.world, call.token, call.world.pull(number), int(id), call.need("body"))
    return shapes.inline_comment(call.world, review, review.inline[0])


@route("POST /pulls/{pull_number}/requested_reviewers", "pull_requests", 201)
def request_reviewers(call, number):
    pull = call.world.pull(number)
    pulls.request_review(call.world, pull, call.body.get("reviewers", ()), call.body.get("team_reviewers", ()))
    return shapes.listed_pull(call.world, pull)


@route("PUT /pulls/{pull_number}/update-branch", "pull_requests", 202)
def update_branch(call, number):
    pull = call.world.pull(number)
    merging.update_branch(call.world, call.token, pull, call.body.get("expected_head_sha"))
    return {"message": "Updating pull request branch.", "url": shapes.page(call.world, pull)}


@route("PUT /pulls/{pull_number}/merge", "contents")
def merge(call, number):
    options = [call.body.get(key) for key in ("sha", "merge_method", "commit_title", "commit_message")]
    commit = merging.merge(call.world, call.token, call.world.pull(number), *options)
    return {"sha": commit, "merged": True, "message": "Pull Request successfully merged"}


@route("PUT /pulls/{pull_number}/merge-async", "contents", 202)
def merge_async(call, number):
    world, pull = call.world, call.world.pull(number)
    if pull.merged:
        return Response(200, _result("merged", "Pull request is already merged.", sha=pull.merge_commit))
    if pull.queued:
        return Response(200, _result("enqueued", "Pull request is already in the merge queue."))
    if pull.state == "closed" or pull.draft:
        return Response(400, _result("failed", f"Pull request is {'a draft' if pull.draft else 'closed'}."))
    if earlier := merging.pending_request(world, pull):
        return Response(409, _pending(earlier, "A merge request already exists for this pull request."))
    request = merging.request_merge(world, call.token, pull, call.body)
    if not world.settings.hold_merges:
        merging.carry_out(world, request)
    return _pending(request, "Merge request enqueued.")


@route("GET /pulls/{pull_number}/merge-async/{uuid}", "contents")
def poll_merge(call, number, uuid):
    request = call.world.merge_requests.get(uuid)
    if not request or request.pull.number != int(number):
        raise not_found()
    if request.status == "pending":
        return _pending(request, request.message)
    landed = {"sha": request.pull.merge_commit} if request.status == "merged" else {}
    return _result(request.status, request.message, **landed)


def _result(status, message, **details):
    return {"status": status, "details": {"message": message, **details}}


def _pending(request, message):
    options = {key: request.options.get(key, "default") for key in ("merge_method", "merge_action")}
    return _result("pending", message, uuid=request.uuid, expected_head_sha=request.head, **options)
