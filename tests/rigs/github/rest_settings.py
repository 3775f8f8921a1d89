"""REST: what an admin sets up by hand."""

from tests.rigs.github import shapes
from tests.rigs.github.model import Refusal
from tests.rigs.github.routing import route


@route("GET /labels", "issues|pull_requests")
def list_labels(call):
    return call.page(list(call.world.labels), shapes.label)


@route("GET /actions/secrets", "administration")
def list_secrets(call):
    return _secrets(call, call.world.settings.secrets)


@route("GET /actions/organization-secrets", "administration")
def list_organization_secrets(call):
    return _secrets(call, call.world.settings.organization_secrets)


def _secrets(call, names):
    if not call.account.can_write:
        raise Refusal(403, "You must have repository read permissions or have the repository secrets permission.")
    times = dict.fromkeys(("created_at", "updated_at"), shapes.stamp(call.world.created))
    return call.counted_page("secrets", list(names), lambda _, name: {"name": name, **times})
