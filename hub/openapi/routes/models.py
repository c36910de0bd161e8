from hub.openapi.operations import Operation, Section, page
from hub.openapi.routes.paging import Paged
from inference.checking import Check
from inference.serializers import ModelChange, ModelSerializer, NewCheck, NewModel

ALL = "/api/v1/models"
ONE = f"{ALL}/{{owner}}/{{name}}"

SECTION = Section(
    "Models",
    "OpenAI-compatible endpoints. Only an owner's members see its models.",
    [
        Operation(
            f"GET {ALL}",
            "list_models",
            "List the models that you may call",
            query=[Paged],
            reply=page("Model", ModelSerializer),
        ),
        Operation(
            f"POST {ALL}",
            "add_model",
            "Register a model",
            "It is not called. A private address needs the operator's leave.",
            body=NewModel,
            example={"name": "smollm2", "url": "http://127.0.0.1:8001/v1"},
            status=201,
            reply=ModelSerializer,
            others={404: "You belong to no such owner.", 409: "The name is taken."},
        ),
        Operation(f"GET {ONE}", "get_model", "Read a model", reply=ModelSerializer),
        Operation(
            f"PATCH {ONE}",
            "change_model",
            "Change a model",
            "What is left out stays. A URL with another host, port or scheme needs `key` again.",
            body=ModelChange,
            example={"concurrency": 64},
            reply=ModelSerializer,
        ),
        Operation(
            f"DELETE {ONE}",
            "remove_model",
            "Remove a model",
            "Its key is erased, and its evaluations stay.",
            status=204,
        ),
        Operation(
            f"POST {ONE}/check",
            "check_model",
            "Call a model once",
            "An endpoint that fails is still a 200, with `ok` false and the cause in `error`. "
            "A model with the `tokens` API is also asked for one token, to fill `recordable`.",
            body=NewCheck,
            example={"prompt": "What is the capital of France?"},
            reply=Check,
        ),
    ],
)
