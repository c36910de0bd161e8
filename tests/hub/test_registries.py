"""Some names stand in two lists, as one side may not import the other. These say which is short."""

from environments.verifiers import KEYS, PROGRAMS
from episodes.verifiers import kinds
from rollyard._manifests import LIBRARIES
from sandboxes.runner.formats.frameworks import CLASSES
from sandboxes.runner.formats.table import rules, verifiers


def test_the_command_starts_a_package_of_every_format():
    assert set(LIBRARIES) == set(CLASSES), "Mend LIBRARIES in sdk/rollyard/_manifests.py"


def test_a_table_knows_every_matching_kind():
    assert set(rules.MATCHING) == set(verifiers.KINDS), "Mend MATCHING in formats/table/rules.py"


def test_every_kind_that_a_manifest_may_name_can_be_run():
    runnable = {*kinds.KINDS, *PROGRAMS}
    assert not runnable - set(KEYS), "Add it to KEYS in environments/verifiers.py"
    assert not set(KEYS) - runnable, "Add it to KINDS in episodes/verifiers/kinds.py"
