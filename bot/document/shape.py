"""Field types that accept what people write by hand."""

import json
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator


class Shape(BaseModel):
    """Keys of a file. One that is left empty counts as absent."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _without_empty_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict) or None not in given.values():
            return given
        known = {field.alias or name for name, field in cls.model_fields.items()}
        # An unknown key stays: in `{prompt: this, then that}` it is all that shows the text was cut at the comma.
        return {key: value for key, value in given.items() if value is not None or key not in known}


def keys_of(shape: type[BaseModel]) -> dict[str, Any]:
    """A model's fields, by the names that a file gives them."""
    return {field.alias or name: field for name, field in shape.model_fields.items()}


def spelled(given: Any) -> Any:
    """A number or boolean where text belongs is that text."""
    return json.dumps(given) if isinstance(given, int | float) else given


def listed(given: Any) -> Any:
    """One value where a list belongs is a list of one."""
    return [given] if isinstance(given, str | int | float) else given


def must(holds: Callable[[Any], object], message: str, fix: str) -> AfterValidator:
    """A constraint with its own words. They never quote the value, which may be a secret in the wrong place."""

    def check(value: Any) -> Any:
        if not holds(value):
            raise ValueError(message, fix)
        return value

    return AfterValidator(check)


Text = Annotated[str, BeforeValidator(spelled, json_schema_input_type=str | float | bool)]
Filled = Annotated[Text, must(str.strip, "is empty.", "Fill it in.")]
Texts = Annotated[tuple[Filled, ...], BeforeValidator(listed, json_schema_input_type=list[Text] | Text)]
Count = Annotated[int, Field(ge=1, le=10**12)]
