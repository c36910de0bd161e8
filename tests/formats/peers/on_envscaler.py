"""EnvScaler's runner is in no package. This follows its rules, with nothing of the hub's."""

import copy
import json
import sys
from pathlib import Path

task = json.loads(Path("scenarios.json").read_bytes())[0]
record = json.loads(Path("metadata.json").read_bytes())[task["env_id"]]


def passes(check, initial, final):
    names = {"initial_state": initial}
    exec(check["check_func"], names)
    try:
        return names["check_func"](final) is True
    except Exception:
        return False


def reward(actions):
    exec(record["env_class_code"], names := {})
    config = copy.deepcopy(task["init_config"])
    instance = names[record["env_class_name"]](config)
    vars(instance).update(config)
    initial = copy.deepcopy(vars(instance))
    for tool, arguments in actions[:-1]:
        getattr(instance, tool)(**arguments)
    results = [passes(check, initial, vars(instance)) for check in task["checklist_with_func"]]
    return round(sum(results) / len(results), 4)


print(json.dumps([reward(actions) for actions in json.loads(sys.argv[1])]))
