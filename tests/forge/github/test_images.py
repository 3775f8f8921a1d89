"""Pasted images are fetched from GitHub's own storage, without the token."""

from bot.forge.github import images


def fetched(github, forge, body, limit=5):
    return forge.conversation.images(github.open_issue("Look", body).number, limit)


def test_an_image_in_each_kind_of_comment_is_fetched(github, forge, propose):
    number = propose()
    github.comment(number, f"![a]({github.attach(b'a')})")
    github.review(number, f"![b]({github.attach(b'b')})", inline=[("slugify.py", 1, f"![c]({github.attach(b'c')})")])
    pull, conversation = forge.pull(number), forge.conversation
    said = [*conversation.comments(number), pull.reviews[0].as_comment(pull), *conversation.inline_comments(number)]
    assert [image.data for each in said for image in conversation.images(each, 5)] == [b"a", b"b", b"c"]


def test_no_other_host_is_asked(github, forge):
    elsewhere = github.url.replace("127.0.0.1", "localhost")  # the same test server, by another name
    (image,) = fetched(github, forge, f"![a]({elsewhere}/download/1)")
    assert image.problem == "it is not stored on GitHub"
    assert github.requests("download") == []


def test_what_cannot_be_shown_says_why(github, forge, monkeypatch):
    monkeypatch.setattr(images, "MAX_IMAGE_BYTES", 1_000_000)
    addresses = [github.attach(bytes(1_000_001)), f"{github.url}/download/gone", github.attach(b"a")]
    body = " ".join(f"![a]({address})" for address in addresses) + f"<!-- ![hidden]({github.attach(b'b')}) -->"
    problems = [image.problem for image in fetched(github, forge, body, limit=2)]
    assert problems == ["it is larger than 1.0 MB", "it could not be downloaded", "there are too many"]
