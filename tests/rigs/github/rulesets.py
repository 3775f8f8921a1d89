"""A ruleset as the list of typed rules that both APIs show."""

QUEUE = {
    "check_response_timeout_minutes": 60,
    "grouping_strategy": "ALLGREEN",
    "max_entries_to_build": 5,
    "max_entries_to_merge": 5,
    "min_entries_to_merge": 1,
    "min_entries_to_merge_wait_minutes": 5,
}


def typed_rules(world, branch):
    """(ruleset, type, parameters). Classic protection is not among them."""
    return [(rules, *rule) for rules in world.rules_for(branch) if not rules.classic for rule in _typed(rules)]


def _typed(rules):
    yield from [("deletion", None), ("non_fast_forward", None)]
    if rules.pull_request:
        parameters = {
            "allowed_merge_methods": list(rules.merge_methods),
            "dismiss_stale_reviews_on_push": rules.dismiss_stale,
            "require_code_owner_review": rules.code_owners,
            "require_last_push_approval": False,
            "required_approving_review_count": rules.reviews,
            "required_review_thread_resolution": rules.resolve_threads,
        }
        yield "pull_request", parameters
    if rules.checks or rules.up_to_date:
        parameters = {"required_status_checks": [{"context": name} for name in rules.checks]}
        yield "required_status_checks", parameters | {"strict_required_status_checks_policy": rules.up_to_date}
    if rules.signatures:
        yield "required_signatures", None
    if rules.linear:
        yield "required_linear_history", None
    if rules.queue:
        yield "merge_queue", QUEUE | {"merge_method": rules.merge_methods[0].upper()}
