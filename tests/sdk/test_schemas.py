import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rollyard import _schemas
from tests.schemas import Trip

WORDS = ["type", "properties", "items", "$ref", "anyOf", "allOf", "enum", "const", "required"]
LEAVES = [None, True, 7, "#", "#/properties", "object", "array", "string", "boolean", "null"]
anything = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner),
    max_leaves=12,
)


def only(schema, **root):
    (field,) = _schemas.fields({"properties": {"x": schema}, **root})
    return field


def test_a_pydantic_model_becomes_fields():
    fields = {field.name: field for field in _schemas.fields(Trip.model_json_schema())}
    assert " ".join(field.kind for field in fields.values()) == (
        "string number integer choice choice choice string array array object json"
    )
    assert [name for name, field in fields.items() if field.offers_null] == ["note"]
    assert fields["pace"].choices == ['"slow"', '"fast"']
    assert (fields["budget"].limits, fields["seats"].limits) == ("above 0", "default 1")
    stop = fields["stops"].parts[0]
    assert [(part.name, part.required) for part in stop.parts] == [
        ("town", True),
        ("nights", False),
    ]


@pytest.mark.parametrize(
    ("schema", "kind", "choices"),
    [
        ({"type": ["integer", "null"]}, "integer", []),
        ({"type": ["boolean", "null"]}, "choice", ["true", "false", "null"]),
        ({"oneOf": [{"const": "a"}, {"const": 1}]}, "choice", ['"a"', "1"]),
        ({"allOf": [{"$ref": "#/definitions/a~1b"}]}, "number", []),
        ({"anyOf": [{"type": "string"}, {"type": "integer"}]}, "json", []),
        ({"type": "array", "prefixItems": [{}], "items": {"type": "string"}}, "json", []),
        ({"$ref": "#/properties/x"}, "json", []),
        ({"$ref": "other.json#/definitions/a~1b"}, "json", []),
        ({"$ref": "#"}, "json", []),
        (True, "json", []),
    ],
)
def test_what_has_no_plain_form_takes_json(schema, kind, choices):
    field = only(schema, definitions={"a/b": {"type": "number"}})
    assert (field.kind, field.choices) == (kind, choices)


def test_no_input_differs_from_any_input():
    assert _schemas.fields(None) == _schemas.fields({"type": "object", "properties": {}}) == []
    assert _schemas.fields({"type": "object", "additionalProperties": True}) is None


def test_a_schema_that_multiplies_itself_is_written_as_json():
    levels = {
        str(n): {"properties": {f"p{k}": {"$ref": f"#/$defs/{n + 1}"} for k in range(100)}}
        for n in range(9)
    }
    assert _schemas.fields({"$ref": "#/$defs/0", "$defs": levels}) is None


@settings(max_examples=60)
@given(anything)
def test_any_property_is_one_field_of_bounded_size(schema):
    assert 1 <= only(schema).size <= _schemas.MOST_FIELDS
