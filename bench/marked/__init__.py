"""Learn an application's real lineage by running it with marked values.

Each text column and each string in a request gets a marker of its own. A column's marker in a response, or a
request's marker in a column, is a hop. The application runs in this process on a scratch SQLite file, which is
overwritten before every request. Write a script for it, and run that in the application's own environment with
`bench` on `PYTHONPATH`:

    from marked import Database, Run, django_app, refuse_network

    refuse_network()
    ...  # django.setup(), migrate, create an administrator, and log a test client in
    database = Database("scratch.sqlite3", django_app.columns())
    database.seed()  # a row in each empty table; then mend what must make sense, with database.sql(...)
    run = Run(database, django_app.sender(client), reset=cache.clear)
    for call in django_app.calls("/api/"):
        run.call(call)
    run.may("GET /api/users/", "response.label", ["table", "auth_user", "email"])
    run.write("truth.json")

For Flask and FastAPI, `sqlalchemy_app` has the same three functions. Calls are a first guess, with 1 for each path
parameter. `Run.call` prints those that the application refuses: mend their `path`, `query` or `body`, or add a `Call`.

The file holds `{"hops": [...]}`, with each field written as `[kind, name, field]`, where `*` is a wildcard:

    to      a response field or a column
    from    the fields whose markers arrived there
    among   the fields that were on trial: an edge from any other of these is wrong
    may     sources on paths that the run did not take, which count neither way

Array levels and keys known only at run time are left out of a field's path. A run sees only text that arrives whole,
in any letter case: not numbers, dates, hashes, or a request's choice from a fixed set. A value that one request
copies to a second table and reads back looks like one hop, so read the result before you rely on it. Call whatever
you add to `may` model-labelled, if a model read the code.
"""

from .database import ANY_KEY, Column, Database
from .run import Call, Run, refuse_network

__all__ = ["ANY_KEY", "Call", "Column", "Database", "Run", "refuse_network"]
