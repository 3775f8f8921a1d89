"""Every GraphQL document is valid against GitHub's published schema."""

from importlib.resources import files

import pytest
from graphql import build_schema, parse, validate

from bot.forge.github.api import document, look_document
from tests.rigs import outside

pytestmark = pytest.mark.real


def test_github_would_accept_every_query():
    source = outside.npm("@octokit/graphql-schema@16.0.0") / "node_modules/@octokit/graphql-schema/schema.graphql"
    schema = build_schema(source.read_text(encoding="utf-8"), assume_valid=True)
    names = {file.name.removesuffix(".graphql") for file in (files("bot.forge.github") / "queries").iterdir()}
    queries = [look_document([1, 2]), *map(document, names - {"fragments"})]
    assert [error.message for query in queries for error in validate(schema, parse(query))] == []
