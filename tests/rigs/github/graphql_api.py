"""The GraphQL API's front door: documents, what they cost, and errors in GitHub's form."""

import re
from functools import cache, lru_cache
from pathlib import Path

import graphql
from graphql.language import FieldNode, FragmentDefinitionNode, FragmentSpreadNode

from tests.rigs.github.model import Refusal
from tests.rigs.github.nodes import Nodes, problem
from tests.rigs.github.shapes import stamp
from tests.rigs.github.traffic import Response, error

SDL = Path(__file__).with_name("schema.graphql")
NODE_LIMIT = 500_000
PAGE_LIMIT = 100


@cache
def schema():
    built = graphql.build_schema(SDL.read_text(), assume_valid=True)
    # GitHub declares these ids as Int, and sends them although they have outgrown its 32 bits.
    for name in ("CheckRun", "CheckSuite", "WorkflowRun"):
        built.type_map[name].fields["databaseId"].type = graphql.GraphQLScalarType("WideInt")
    return built


@lru_cache(maxsize=512)
def _prepare(text):
    document = graphql.parse(text, no_location=True)
    return document, graphql.validate(schema(), document)


def describe(request):
    named = re.search(rb"\b(query|mutation) (\w+)", request.body[request.body.find(b'"query"') :])
    request.kind, request.line = "graphql", f"POST /graphql {named[2].decode() if named else ''}".strip()
    request.is_write = bool(named) and named[1] == b"mutation"


def serve(world, request, secret):
    with world.lock:
        try:
            token = world.access.authenticate(secret)
        except Refusal as refusal:
            return error(refusal.status, refusal.message)
        quota = world.access.quota(token, "graphql")
        try:
            answer = _execute(world, token, quota, request.json)
        except graphql.GraphQLError as refused:
            answer = {"errors": [_shown(refused)]}
        return Response(200, answer, quota.headers())


def _execute(world, token, quota, body):
    if not quota.remaining:
        raise problem("RATE_LIMITED", f"API rate limit exceeded for installation ID {token.account.id}.")
    (document, mistakes), variables = _prepare(body.get("query", "")), body.get("variables") or {}
    if mistakes:
        return {"errors": [_shown(mistake) for mistake in mistakes]}
    cost, nodes = _price(document, body.get("operationName"), variables)
    quota.used += cost
    limit = {"cost": cost, "nodeCount": nodes, "resetAt": stamp(quota.reset)}
    limit |= {"limit": quota.limit, "remaining": quota.remaining, "used": quota.used}
    root = Nodes(world, token).root() | {"rateLimit": limit}
    result = graphql.execute_sync(
        schema(), document, root, variable_values=variables, operation_name=body.get("operationName")
    )
    return {"data": result.data} | ({"errors": [_shown(each) for each in result.errors]} if result.errors else {})


def _shown(mistake):
    if mistake.path and not isinstance(mistake.original_error, graphql.GraphQLError | None):
        raise mistake.original_error  # a fault of the rig
    return {"message": mistake.message} | (mistake.extensions or {}) | ({"path": mistake.path} if mistake.path else {})


def _price(document, name, variables):
    """Points and nodes, by GitHub's formula: as if every list were full."""
    fragments = {each.name.value: each for each in document.definitions if isinstance(each, FragmentDefinitionNode)}

    def arguments(node):
        return {each.name.value: graphql.value_from_ast_untyped(each.value, variables) for each in node.arguments or ()}

    def left_out(node):
        return any(arguments(each).get("if") is (each.name.value == "skip") for each in node.directives or ())

    def count(node):
        if isinstance(node, FragmentSpreadNode):
            return count_fragment(node.name.value)
        inner = (
            [count(each) for each in node.selection_set.selections if not left_out(each)] if node.selection_set else []
        )
        fetches, nodes = sum(pair[0] for pair in inner), sum(pair[1] for pair in inner)
        given = arguments(node) if isinstance(node, FieldNode) else {}
        if not (size := given.get("first") or given.get("last")):
            return fetches, nodes
        if size > PAGE_LIMIT:
            raise problem("EXCESSIVE_PAGINATION", f"Requesting {size} records exceeds the limit of {PAGE_LIMIT}.")
        return 1 + size * fetches, size * (1 + nodes)

    count_fragment = cache(lambda name: count(fragments[name]))
    fetches, nodes = count(graphql.get_operation_ast(document, name))
    if nodes > NODE_LIMIT:
        raise problem("MAX_NODE_LIMIT_EXCEEDED", f"This query requests up to {nodes:,} nodes; the limit is 500,000.")
    return max(1, round(fetches / 100)), nodes
