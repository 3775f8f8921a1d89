"""A stateful GitHub for tests: REST, GraphQL and git over real HTTP on loopback, on a real bare repository.

    from tests.rigs.github.site import GitHub

    with GitHub(tmp_path / "github", files={"README.md": "Hello"}) as github:
        checkout = github.clone(tmp_path / "checkout")
        run_the_bot(checkout, env=github.environ())          # the default Actions token
        (pull,) = github.pulls()
        github.approve(pull, by="maintainer")
        github.before("PUT .*/merge", lambda _: github.push(pull, {"late.txt": "a race"}))
        github.fail("POST /issues/.*/comments", 502, after=True)
        run_the_bot(checkout, env=github.environ(github.app_token))
        assert not pull.merged

`site.py` sets it up and reads it back, `people.py` has what people and CI do, `traffic.py` the request log and
faults, `model.py` the records and settings. `maintainer` is an admin, `colleague` writes, `triager` triages, and any
other login is an outsider.
"""
