"""The longer models of frames.toml."""

from prelude import (
    ambiguous_rows,
    call_model,
    constant,
    either,
    gap,
    inferred,
    join_key,
    known,
    named_entries,
    positional_name,
    shallow_copy,
    text,
    unknown,
    unlisted_entries,
    values,
)


@call_model("_frames.Frame.__without__")
def frame_without(self, names):
    columns = shallow_copy(self._columns)
    for name in names:
        if constant(name):
            del columns[name]
    return self.__with__(columns)


@call_model("_frames.Frame.__renamed__")
def frame_renamed(self, pairs):
    moved = {new_name: self.__column__(old) for old, new_name in named_entries(pairs, True).items()}
    kept = {pairs.get(name, name): value for name, value in named_entries(self._columns, True).items()}
    result = self.__without__(named_entries(pairs, True).keys())._columns
    return self.__with__({**kept, **moved} if unlisted_entries(result) is None else {**result, **moved})


# Columns of both. Where both shapes are open, a column is that of whichever turns out to have it.
@call_model("_frames.Frame.__joined__")
def frame_joined(self, other, shared, keys, suffixes=None):
    ours, theirs = named_entries(self._columns, True), named_entries(other._columns, True)
    columns = {**ambiguous_rows(unlisted_entries(self._columns), unlisted_entries(other._columns))}
    for name, value in ours.items():
        columns[text(name, suffixes[0]) if suffixes and name in theirs and name not in shared else name] = value
    for name, value in theirs.items():
        if name not in shared:
            is_twice = name in ours
            columns[text(name, suffixes[1]) if suffixes and is_twice else name] = (
                inferred(value, ours[name]) if is_twice and not suffixes else value
            )
    for name in shared:
        columns[name] = either(self.__column__(name), other.__column__(name))
    return self.__with__(columns, either(other.__keys__, join_key(keys, [columns[name] for name in shared])))


@call_model("_frames.Frame.__stacked__")
def frame_stacked(self, other):
    columns = {**either(unlisted_entries(self._columns), unlisted_entries(other._columns))}
    for name in [*named_entries(self._columns).keys(), *named_entries(other._columns).keys()]:
        columns[name] = either(self._columns.get(name), other._columns.get(name))
    return self.__with__(columns, other.__keys__)


@call_model("_frames.Frame.__unknown__")
def frame_unknown(self, method):
    gap(
        text("what `", method, "` does to the columns of a frame is not followed"),
        self,
        cause="some methods of frames are not followed",
    )
    return self.__with__({**inferred(self._columns), **unknown()})


@call_model("_frames.Row.__getitem__")
def row_getitem(self, key):
    if constant(key) or known(key) is None:
        return self._columns[key]
    return (
        unlisted_entries(self._columns)[positional_name(key)]
        if unlisted_entries(self._columns) is not None
        else values(self._columns)[key]
    )
