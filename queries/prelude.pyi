"""What the models can use without defining it, for editors and linters.

The functions are the interpreter's primitives. Those that docs/models.md lists are promised to stay. Arguments go by
position, but for those after `*` and the `default` of `lookup`. A value is a set of possibilities, and a tracked value
is one that comes from a field of a place.
"""

from collections.abc import Callable
from typing import Any

called: str
"""The name under which the model was called."""
generics: list[Any]
"""The type arguments of the call."""

def __getattr__(name: str) -> Any:
    """Any other name is a package that has models, or a model of a built-in function."""

def call_model(names: str) -> Callable[[Callable[..., Any]], Any]:
    """Says that the function is what a call of each of these paths does."""

def value_model(names: str) -> Callable[[Callable[..., Any]], Any]:
    """Says that the function gives the value of each of these attributes."""

# Places, SQL and transforms

def table(name: Any, **properties: Any) -> Any:
    """Returns the table with this name; each keyword becomes a property of the dataset."""

def topic(name: Any, **properties: Any) -> Any:
    """Returns the message topic with this name; each keyword becomes a property of the dataset."""

def cache(name: Any, **properties: Any) -> Any:
    """Returns the cache key with this name or pattern; each keyword, such as `ttl`, becomes a property of the
    dataset."""

def index(name: Any, **properties: Any) -> Any:
    """Returns the search index with this name; each keyword becomes a property of the dataset."""

def file(path: Any, **properties: Any) -> Any:
    """Returns the file with this path or pattern; each keyword becomes a property of the dataset."""

def external(name: Any, **properties: Any) -> Any:
    """Returns the external service with this name; each keyword becomes a property of the dataset."""

def logged(*values: Any, **named: Any) -> Any:
    """Writes the printed form of every argument to the `message` field of the package's log."""

def write(place: Any, value: Any) -> Any:
    """Stores or sends a value to a place or to one of its fields, member by member."""

def record_dataset_flow(sources: Any, targets: Any) -> Any:
    """Records that each source place feeds each target place, without naming any field."""

def set_place_property(place: Any, key: Any, value: Any) -> Any:
    """Adds a constant property to a whole place; further values for one key are joined with commas."""

def define_table(place: Any, columns: Any, dependencies: Any = None) -> Any:
    """Creates or replaces a place from a map of column names to values; `dependencies` holds further inputs, such as
    filter and join keys."""

def define_view(name: Any, columns: Any, dependencies: Any = None) -> Any:
    """Does what `define_table` does, for a temporary view that later SQL can read by name."""

def find_view(name: Any) -> Any:
    """Returns the temporary view that `define_view` gave this name, or None."""

def declare_table(place: Any, columns: Any, *, complete: Any = True) -> Any:
    """Declares a table's schema from objects with the members `name`, `type`, `nullable`, `key`, `references` and
    `on_delete`; `complete=False` says that it may have more columns."""

def remove(place: Any, keys: Any = None, *, row: Any = None, exact: Any = True) -> Any:
    """Records that rows of a place are deleted. `keys` holds the fields that select them, and the values that those
    must equal; `exact=False` says that they are compared in another way. `row` is the object that is deleted."""

def found_by(place: Any, keys: Any, row: Any) -> Any:
    """Returns `row`, and records that it is the row of a place that `keys` select, as they would in `remove`."""

def sql(text: Any, parameters: Any = None, dialect: Any = None) -> Any:
    """Records a SQL statement with its parameters, given as a list or a map, and returns a row of its result."""

def add_row_dependency(*values: Any) -> Any:
    """Records that the table columns in the values decide which rows the current request gets."""

def record_validations(value: Any, checks: Any) -> Any:
    """Records each string in the list `checks` as a validation of the value's fields, and returns the value."""

def gap(
    message: Any,
    value: Any = None,
    *,
    cause: Any = None,
    next: Any = None,
    unmodelled: Any = None,
    escapes: Any = False,
) -> Any:
    """Reports an `unsupported` gap with an optional cause and next step; if a value is passed, it does so only when
    that value is tracked. Passing `escapes`, with any value, says that no response depends on where the value goes.
    With `unmodelled`, the path of a call, the next step is the lines of a model for that call."""

def cast(*values: Any, **named: Any) -> Any:
    """Returns a value derived from the arguments by a type conversion."""

def fallback(*values: Any, **named: Any) -> Any:
    """Returns a value derived from the arguments by the `default` transform, as `COALESCE` does."""

def extract(*values: Any, **named: Any) -> Any:
    """Returns a value that is a part of the arguments, such as a substring or the year of a date."""

def compute(*values: Any, **named: Any) -> Any:
    """Returns a value computed from the arguments."""

def aggregate(*values: Any, **named: Any) -> Any:
    """Returns a value that aggregates the arguments over many rows."""

def window(*values: Any, **named: Any) -> Any:
    """Returns a value derived from the arguments by a window function."""

def encrypted(*values: Any, **named: Any) -> Any:
    """Returns a value derived from the arguments by encryption."""

def decrypted(*values: Any, **named: Any) -> Any:
    """Returns a value derived from the arguments by decryption."""

def masked(*values: Any, **named: Any) -> Any:
    """Returns a value derived from the arguments by masking."""

def hashed(*values: Any, **named: Any) -> Any:
    """Returns a value derived from the arguments by hashing."""

def condition(*values: Any, **named: Any) -> Any:
    """Returns a value that depends on the arguments only as a condition."""

def partition_key(*values: Any, **named: Any) -> Any:
    """Returns the arguments marked as the keys that partition a window."""

def join_key(*values: Any, **named: Any) -> Any:
    """Returns the arguments marked as the keys of a join."""

def filter_key(*values: Any, **named: Any) -> Any:
    """Returns the arguments marked as the keys that filter rows."""

def group_key(*values: Any, **named: Any) -> Any:
    """Returns the arguments marked as the keys that group rows."""

def sort_key(*values: Any, **named: Any) -> Any:
    """Returns the arguments marked as the keys that sort rows."""

def inferred(*values: Any, **named: Any) -> Any:
    """Returns a copy of the arguments whose edges are at most `inferred`."""

def opaque(*values: Any, **named: Any) -> Any:
    """Returns an `inferred` value computed from the arguments, without their members."""

def call_as_inferred(function: Any) -> Any:
    """Calls a function with no arguments, and caps its result and every edge that it records at `inferred`."""

def call_keeping_globals(function: Any) -> Any:
    """Calls a function with no arguments. What it puts in a global variable stays possible, even if it clears that
    again."""

def ambiguous_rows(*rows: Any) -> Any:
    """Returns the union of joined rows of unknown shape, marked so that a column read from it may belong to any of
    their sources."""

def positional_name(index: Any) -> Any:
    """Returns the name, such as `[0]`, of a column that is known only by its position."""

def route(router: Any, methods: Any, path: Any, handler: Any, serve: Any) -> Any:
    """Registers a handler for a list of HTTP methods and a path, and returns the router; `serve(handler)` is called to
    analyze one request."""

def mount(outer: Any, inner: Any, prefix: Any = None) -> Any:
    """Mounts one router inside another under a path prefix, and returns the outer one. If `outer` is None, the prefix
    holds only as long as nothing mounts the router."""

def register_job(run: Any, function: Any = None) -> Any:
    """Registers `run` as an entry point that is called later with no arguments, and names the job after `function`."""

def endpoint() -> Any:
    """Returns the endpoint of the current request, or an unknown value outside a request."""

def request_method(*, quietly: Any = False) -> Any:
    """Returns the HTTP method of the current request, which also enables the route's optional methods such as
    `POST?`; passing `quietly`, with any value, does not."""

def path_parameters() -> Any:
    """Returns the list of parameter names in the current request's path."""

def entry_context() -> Any:
    """Returns a record in which models can keep state until the current entry point ends."""

# Roles. Each model in the word list `class-roles` is given every class that has an unknown base. Each in `call-roles`
# is given a library's unknown class or function, the class that calls it and the arguments, and may return a stand-in.

def add_base(cls: Any, base: Any) -> Any:
    """Makes a repository class inherit from one more class, and returns it."""

def unknown_origin(value: Any) -> Any:
    """Returns the path of a library's name that has no model, or of the call that gave an unknown value, or None."""

def listed_models(words: Any) -> Any:
    """Returns a list of the models that the paths in a word list name."""

def is_listed(words: Any, word: Any) -> Any:
    """Returns whether a word list has the word."""

def is_loading() -> Any:
    """Returns whether a module is being loaded, so that some classes may not be defined yet."""

def tables_in_hand() -> Any:
    """Returns the tables and queries that the current entry point has read so far, or None."""

# Java objects

def infer_class_from_methods(value: Any, *methods: Any) -> Any:
    """Converts untyped tracked data to an instance of the only class that has all the named methods, if there is
    exactly one."""

def method_reference(owner: Any, name: Any, unbound: Any) -> Any:
    """Resolves the Java method reference `owner::name`; `unbound` is a function that calls that method on its first
    argument."""

def call_by_arity(function: Any, *argument_tuples: Any) -> Any:
    """Calls a function or a functional interface with the first tuple whose length it accepts, or else with the
    last."""

def interpolate_settings(text: Any) -> Any:
    """Replaces each Spring `${key:default}` in a string with the package's setting, and returns an unknown value if
    one is missing."""

def may_be_unknown(value: Any) -> Any:
    """Returns whether any possibility of the value is unknown."""

# Values and collections

def either(*values: Any, **named: Any) -> Any:
    """Returns a value that may be any of the arguments."""

def unknown(origin: Any = None) -> Any:
    """Returns an unknown value that is not tracked; `origin` is the dotted name of the call that gave it."""

def unset_marker() -> Any:
    """Returns the marker of a member or entry that is not set."""

def possible_values(value: Any) -> Any:
    """Returns a list with one element for each possibility of the value."""

def without_null_or_err(value: Any) -> Any:
    """Returns the possibilities that are neither None nor an error, or None if there are none."""

def has_value(value: Any) -> Any:
    """Returns whether the value may be something other than None, an error or unset."""

def known(value: Any) -> Any:
    """Returns the possibilities that are not unknown, tracked or None, or None if there are none."""

def traces(value: Any) -> Any:
    """Returns the possibilities that are themselves tracked values, or None if there are none."""

def contains_tracked(*values: Any, **named: Any) -> Any:
    """Returns whether any argument holds a tracked value at any depth."""

def make_err(error: Any) -> Any:
    """Wraps a value as a returned error, like Rust's `Err`."""

def error_payloads(value: Any) -> Any:
    """Returns the contents of the possibilities that are errors, or None if there are none."""

def many(*values: Any, **named: Any) -> Any:
    """Returns a list of unknown length whose elements may be any of the arguments."""

def element(items: Any) -> Any:
    """Returns a value that may be any element of an iterable, or None if it is empty."""

def size(items: Any) -> Any:
    """Returns the number of elements, or an unknown value if any of them may be absent."""

def copy_to_list(items: Any, cls: Any = None) -> Any:
    """Copies the elements of an iterable into a new list, or into a new instance of `cls`."""

def zipped(*lists: Any) -> Any:
    """Returns a list of tuples that pairs the lists by position where their lengths are known, and otherwise any
    element with any."""

def enumerated(items: Any, start: Any = None) -> Any:
    """Returns a list of (number, element) pairs that count from `start`; without a constant start the numbers are
    unknown."""

def reverse(items: Any) -> Any:
    """Returns a new list of the elements in reverse order."""

def append(items: Any, value: Any) -> Any:
    """Appends a value to a list in place."""

def extend(items: Any, more: Any) -> Any:
    """Appends the elements of an iterable to a list in place."""

def take_at(items: Any, position: Any) -> Any:
    """Removes the element at a position from a list, and returns it; it is `inferred` if it may be one of several."""

def remove_equal(items: Any, value: Any) -> Any:
    """Removes the first element that equals the value from a list."""

def splice(items: Any, start: Any, end: Any, more: Any) -> Any:
    """Does `items[start:end] = more`. If a bound is not known, every element may then be at any position."""

def in_any_order(items: Any) -> Any:
    """Returns a list of the elements, each of which may be absent or at any position."""

def sorted_by_name(items: Any) -> Any:
    """Returns a sorted list if each element is a constant string or starts with one, and otherwise None."""

def iterated_keys(mapping: Any) -> Any:
    """Returns a list of what a loop over the map gives."""

def call_yielding_to(consumer: Any, function: Any, *arguments: Any, **named: Any) -> Any:
    """Calls a generator, calls `consumer` with each value at the moment that it is yielded, and returns the results of
    `consumer`. In `__around__`, None stands for the `with` block."""

def update(mapping: Any, other: Any) -> Any:
    """Merges the entries of another map, or a list of pairs, into a map in place."""

def lookup(mapping: Any, key: Any, default: Any = None) -> Any:
    """Returns the entry for a key, together with the default if the key may be missing."""

def entry_or_member(value: Any, key: Any) -> Any:
    """Returns the entry of a map or the member of an object with this name, or None."""

def items(mapping: Any) -> Any:
    """Returns a list of the map's (key, value) pairs."""

def keys(mapping: Any) -> Any:
    """Returns a list of the map's keys."""

def values(mapping: Any) -> Any:
    """Returns a list of the map's values."""

def named_entries(value: Any, assume_set: Any = None) -> Any:
    """Returns a new map of the entries or members that have constant names, except `__dunder__` ones; with any second
    argument, those that may be unset count as set."""

def unnamed_entries(value: Any) -> Any:
    """Returns what a map holds under keys that are only known at run time, or None."""

def unlisted_entries(value: Any) -> Any:
    """Returns the record of unknown shape that supplies a map's remaining entries, without those that the map
    overrides, or None."""

def shallow_copy(value: Any) -> Any:
    """Returns a shallow copy of an object or a tracked record."""

def owned_copy(value: Any) -> Any:
    """Returns a copy of the repository's objects and the collections in a value, at any depth. The objects of
    libraries stay shared."""

def deep_copy(value: Any) -> Any:
    """Returns a deep copy of a value, including the global objects in it."""

def clear_entries(collection: Any) -> Any:
    """Removes every element or entry in place."""

def deserialize_as(declared_type: Any, data: Any, fields_model: Any) -> Any:
    """Converts plain data to an instance of a type; `fields_model(cls)` lists each field and the keys that it is read
    from."""

def deserialize_into(instance: Any, data: Any, fields_model: Any) -> Any:
    """Sets the fields of an existing instance from plain data, as `deserialize_as` does."""

def serialize_value(value: Any, fields_model: Any) -> Any:
    """Converts instances to plain maps and lists; `fields_model(cls)` lists each field and the key that it is written
    to."""

def call_if_defined(value: Any, method: Any, *arguments: Any) -> Any:
    """Calls the named method on each possibility whose class has it, and leaves the others unchanged."""

# Memory

def remember(*keys_then_value: Any) -> Any:
    """Adds the last argument to what is stored under the other arguments for the rest of the analysis, and returns
    it. Under a function, "attribute" and a name, it is that attribute of the function."""

def recall(*keys: Any) -> Any:
    """Returns everything that `remember` stored under these keys, or None."""

def memoize(*keys_then_function: Any) -> Any:
    """Calls the last argument once for each distinct set of keys, and returns the same global result every time."""

def memoize_copy(*keys_then_function: Any) -> Any:
    """Does what `memoize` does, but returns a deep copy whose evidence cites the current call."""

# Classes and functions

def class_of(value: Any) -> Any:
    """Returns the class of an object or a string; a class is returned unchanged, and anything else gives an unknown
    value."""

def is_instance(value: Any, cls: Any) -> Any:
    """Returns whether the value is an instance of a class or of any in a tuple, or an unknown value if its
    possibilities disagree."""

def filter_instances(value: Any, cls: Any) -> Any:
    """Returns the possibilities that are certainly instances of the class, or None if there are none."""

def is_subclass(cls: Any, base: Any) -> Any:
    """Returns whether a class is `base` or inherits from it."""

def get_member(value: Any, name: Any, default: Any = None) -> Any:
    """Reads a member by name, like `getattr`."""

def has_member(value: Any, name: Any) -> Any:
    """Returns whether an object or a class has a member, like `hasattr`, or an unknown value if that cannot be
    decided."""

def set_member(target: Any, name: Any, value: Any) -> Any:
    """Sets a member by name and runs any setter, like `setattr`."""

def get_raw_member(instance: Any, name: Any) -> Any:
    """Returns the member that is stored on the object itself, without consulting its class, or None."""

def set_raw_member(instance: Any, name: Any, value: Any) -> Any:
    """Stores a member on the object itself without running any setter, and returns the value."""

def new(cls: Any, **members: Any) -> Any:
    """Returns an instance with these members, without running a constructor."""

def unknown_instance(declared_type: Any) -> Any:
    """Returns an instance of a type whose contents are unknown."""

def coerce(value: Any, declared_type: Any) -> Any:
    """Converts a value to a declared type, as passing it to a parameter of that type would."""

def name_of(value: Any) -> Any:
    """Returns the name of a function or a class, or None."""

def module_of(value: Any) -> Any:
    """Returns the dotted name of the module that defines a class or a function, or None."""

def set_location(value: Any) -> Any:
    """Makes later evidence and gaps point at where a function, class, object or string was written, and returns that
    value."""

def import_path(path: Any) -> Any:
    """Imports what a dotted path names; a value that is not a constant string is returned unchanged."""

def modules_assigning(name: Any) -> Any:
    """Returns a list of the modules that assign this name at their top level."""

def major_version(library: Any) -> Any:
    """The major version of a library that the application pins, or None."""

def minor_version(library: Any) -> Any:
    """Its minor version, or None."""

def subclasses(cls: Any) -> Any:
    """Returns a list of the repository's classes that inherit from this one, directly or not."""

def ancestors(cls: Any) -> Any:
    """Returns a list of the class and all that it inherits from, nearest first."""

def bases(cls: Any) -> Any:
    """Returns a list of the direct bases of a repository class as they are written, with their type arguments."""

def is_repository_class(cls: Any) -> Any:
    """Returns whether the repository defines the class."""

def is_fully_known(cls: Any) -> Any:
    """Returns whether the class and all its ancestors are defined by the repository or by a model."""

def is_variant(cls: Any) -> Any:
    """Returns whether the class is a variant of an enum."""

def class_options(cls: Any) -> Any:
    """Returns a map of the class's options: Python class keywords, Rust attributes or Java annotations."""

def class_attributes(cls: Any, *, own: Any = False) -> Any:
    """Returns a map of what the bodies of a class and its ancestors define; passing `own`, with any value, leaves out
    the ancestors."""

def model_members(cls: Any) -> Any:
    """Returns the map of members that a library's `__members__` model gives the class, such as its columns."""

def fields(cls: Any) -> Any:
    """Returns a list of the class's declared fields, inherited ones first, as records with `name`, `type`, `options`
    and `default`."""

def parameters(function: Any) -> Any:
    """Returns a list of the function's parameters, without variadic ones, as records with `name`, `type`, `default`
    and `is_required`."""

def return_type(function: Any) -> Any:
    """Returns the function's declared return type, or None."""

def is_generator(function: Any) -> Any:
    """Returns whether the function yields."""

def is_function(value: Any) -> Any:
    """Returns whether the value may be a function or a bound method."""

def unwrapped(function: Any) -> Any:
    """Returns the plain function behind a bound method or a decorator's wrapper, or None."""

def defining_class(function: Any) -> Any:
    """Returns the class in whose body a function is written, or None."""

def define_in_module_of(cls: Any, name: Any, value: Any) -> Any:
    """Defines a name in the module that defines the class, as a derive macro does."""

def wraps(wrapper: Any, function: Any) -> Any:
    """Records that a wrapper stands for a function, like `functools.wraps`, and returns the wrapper."""

def type_origin(declared_type: Any) -> Any:
    """Returns the class of a type without its type arguments, or None."""

def type_arguments(declared_type: Any) -> Any:
    """Returns a list of the arguments of a generic type."""

def type_annotations(declared_type: Any) -> Any:
    """Returns a list of the metadata in an `Annotated[...]` type."""

def is_optional(declared_type: Any) -> Any:
    """Returns whether the type allows None."""

def type_parameter(name: Any) -> Any:
    """Returns a type variable with this name."""

# Strings

def text(*parts: Any) -> Any:
    """Concatenates the parts as strings, and keeps what is constant of them."""

def formatted(template: Any, *values: Any, **named: Any) -> Any:
    """Fills the `{}` placeholders of a template, like `str.format`."""

def joined(separator: Any, items: Any) -> Any:
    """Joins the elements with a separator, like `str.join`."""

def is_sql(text: Any) -> Any:
    """Returns whether the text may start with the keyword of a SQL statement."""

def selected_names(query: Any) -> Any:
    """Returns a list of the names of a query's columns, if its text gives each a name of its own, or else None."""

def resource_text(path: Any) -> Any:
    """Returns the text of the nearest query or template file whose path ends with this one, or None."""

def template_part(holder: Any, name: Any) -> Any:
    """Returns what a template means by `holder.name`: an entry or an attribute, called if it is a function."""

def replayable(work: Any) -> Any:
    """Calls a costly function that takes no arguments, or repeats an earlier call that read the same."""

def template_call(name: Any, context: Any, *placed: Any, **named: Any) -> Any:
    """Calls what `remember("template function", name, function)` has stored, with the rest of its arguments."""

def render_template(template: Any, variables: Any) -> Any:
    """Returns an `inferred` value made from the variables that a Jinja or Django template prints; the template is
    given by name or as text."""

def constant(value: Any) -> Any:
    """Returns the possibilities that are constant strings, or None if there are none."""

def text_pattern(value: Any) -> Any:
    """Returns a string or a number as constant text with `*` for each unknown part, or None."""

def lower(text: Any) -> Any:
    """Returns the text in lower case."""

def upper(text: Any) -> Any:
    """Returns the text in upper case."""

def strip(text: Any, characters: Any = None) -> Any:
    """Removes white space, or these characters, from both ends; multi-line or partly unknown text is left
    unchanged."""

def lstrip(text: Any, characters: Any = None) -> Any:
    """Does what `strip` does, at the start only."""

def rstrip(text: Any, characters: Any = None) -> Any:
    """Does what `strip` does, at the end only."""

def removeprefix(text: Any, prefix: Any) -> Any:
    """Returns the text without the prefix, if it has it."""

def removesuffix(text: Any, suffix: Any) -> Any:
    """Returns the text without the suffix, if it has it."""

def startswith(text: Any, prefix: Any) -> Any:
    """Returns whether the text starts with the prefix, or an unknown value unless both are constants."""

def endswith(text: Any, suffix: Any) -> Any:
    """Returns whether the text ends with the suffix, or an unknown value unless both are constants."""

def replace(text: Any, old: Any, new: Any) -> Any:
    """Replaces each occurrence of a constant in the known parts of the text."""

def split(text: Any, separator: Any = None, maxsplit: Any = None) -> Any:
    """Splits a constant into a list; tracked text, or a separator with `maxsplit`, gives a list of unknown length."""

def folded(text: Any, method: Any, arguments: Any, otherwise: Any) -> Any:
    """Returns what a method of Python's strings gives for constants, and `otherwise` for anything else."""

def whole_number(value: Any, otherwise: Any) -> Any:
    """Returns the whole part of a constant number, and `otherwise` for anything else."""

def regex_pieces(pattern: Any, text: Any) -> Any:
    """Returns the texts around the matches of a Python pattern, and the groups of each match; None unless both are
    constants."""

def convert_case(text: Any, style: Any) -> Any:
    """Converts a name to a case style, such as `snake_case`, `camelCase` or `SCREAMING-KEBAB-CASE`."""

def path_from_regex(pattern: Any) -> Any:
    """Converts a route's regular expression to a path with `{name}` parameters."""

def url_host(url: Any) -> Any:
    """Returns the host of a URL, or None if it is not known."""
