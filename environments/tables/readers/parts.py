"""Choose among the sheets of a workbook, or the lists in a JSON object."""

from environments.tables.sources import BadTable, Source
from environments.tables.vocabulary import column_name, split_in


def choose(source: Source, noun: str, names: list[str], likely: list[str]) -> dict[str, str]:
    """The parts to read, each with the split that it is named for, if any."""
    source.sheets[:] = names[:100] if len(names) > 1 else []
    listed = ", ".join(repr(name[:60]) for name in names[:20])
    if wanted := source.tasks.sheet:
        for name in names:
            if column_name(name) == column_name(wanted):
                return {name: ""}
        raise BadTable(f"There is no {noun} {wanted[:60]!r}. There are {listed}.", "sheet")
    splits = {name: split for name in names if (split := split_in(name))}
    if len(splits) > 1 and splits.keys() >= set(likely):
        chosen = splits
    elif len(only := names if len(names) == 1 else likely) == 1:
        # A lone sheet called "Test" is as likely to be somebody's first try.
        chosen = {only[0]: splits.get(only[0], "") if noun == "list" else ""}
    else:
        raise BadTable(f"The file has several {noun}s that may hold the tasks: {listed}.", "sheet")
    for name in names[:20]:
        if name not in chosen:
            source.notes.add(f"The {noun} {name[:60]!r} was left out.")
    return chosen
