import base64
from urllib.parse import quote_plus

from hypothesis import given, settings
from hypothesis import strategies as st

from bot.config.model import Config
from bot.sandbox.redact import Redactor

SECRET = "made-up/for+this.test_1234"


def test_secrets_are_known_by_their_variables():
    config = Config(lanes={"a": {"adapter": "openai", "key_env": "MINE"}}, env={"DB_PASSWORD": "in-the-config"})
    environ = {"MINE": SECRET, "GITHUB_TOKEN": "token-made-for-a-test\n", "DB_PASSWORD": "in-the-config"}
    redactor = Redactor.from_environment(config, environ | {"EDITOR": "an-editor-of-mine", "LOCAL_API_KEY": "none"})
    said = {SECRET: ["token-made-for-a-test", "in-the-config an-editor-of-mine none", 1]}
    assert redactor.value(said) == {"[redacted]": ["[redacted]", "in-the-config an-editor-of-mine none", 1]}


@settings(derandomize=True, max_examples=50)
@given(st.text(max_size=8), st.text(max_size=8))
def test_a_secret_is_found_in_text_in_a_url_and_in_base64(before, after):
    redactor, text = Redactor([SECRET]), before + SECRET + after
    for form in (text, quote_plus(text), base64.b64encode(text.encode()).decode()):
        assert redactor.finds(form)
        assert not redactor.finds(redactor.text(form))
