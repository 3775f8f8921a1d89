"""The REST API's front door: tokens, scopes, rate limits and conditional requests."""

import hashlib
from urllib.parse import unquote

from tests.rigs.github import rest_actions, rest_issues, rest_pulls, rest_repository  # noqa: F401 (they add routes)
from tests.rigs.github.model import Refusal, not_found
from tests.rigs.github.routing import ROUTES, Call
from tests.rigs.github.traffic import Response, error


def _below_repository(world, request):
    prefix = f"/api/v3/repos/{world.full_name}"
    return request.path[len(prefix) :] if f"{request.path}/".lower().startswith(f"{prefix}/".lower()) else None


def describe(world, request):
    path = _below_repository(world, request)
    request.line = f"{request.method} {request.path if path is None else unquote(path) or '/'}"
    request.is_write = request.method != "GET"


def serve(world, request, secret):
    with world.lock:
        quota = None
        try:
            token = world.access.authenticate(secret)
            quota = world.access.quota(token, "core")
            if not quota.remaining:
                raise Refusal(403, f"API rate limit exceeded for installation ID {token.account.id}.")
            response = _call(world, request, token)
        except Refusal as refusal:
            response = error(refusal.status, refusal.message, refusal.headers, refusal.errors)
        if quota:
            quota.used += bool(quota.remaining) and response.status != 304
            response.headers |= quota.headers()
        return response


def _find(world, request):
    path = _below_repository(world, request)
    for route in ROUTES if path is not None else ():
        if route.method == request.method and (match := route.pattern.fullmatch(path)):
            return route, [unquote(part) for part in match.groups()]
    raise not_found()


def _call(world, request, token):
    route, parameters = _find(world, request)
    request.route = route.template
    if world.settings.private and not (token.account.is_bot or token.account.role):
        raise not_found()
    token.require(route.scope, "write" if request.is_write else "read")
    if request.is_write:
        world.access.count_write(token)
    call = Call(world, request, token)
    answer = route.handler(call, *parameters)
    response = answer if isinstance(answer, Response) else Response(route.status, answer, call.headers)
    if request.method == "GET" and response.status == 200:
        response.headers["ETag"] = tag = f'W/"{hashlib.sha256(response.body()).hexdigest()}"'
        if request.headers.get("If-None-Match") == tag:
            return Response(304, None, response.headers)
    return response
