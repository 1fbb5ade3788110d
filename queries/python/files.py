"""The longer models of files.toml."""

from prelude import (
    call_model,
    constant,
    contains_tracked,
    enumerated,
    external,
    file,
    is_instance,
    known,
    resource_text,
    size,
    text,
    text_pattern,
    write,
)


@call_model("_files.File.{read,readline}")
def file_read(self):
    # Queries and templates are code, and any other file is data.
    is_code = [
        item
        for item in [".sql", ".html", ".j2", ".jinja", ".jinja2"]
        if (text_pattern(self.__path__) or "").endswith(item) is True
    ]
    return resource_text(self.__path__) if is_code and resource_text(self.__path__) else file(self.__path__)


@call_model("csv.Writer.writerow")
def writer_writerow(self, row):
    names = self.__names__
    if is_instance(row, list) and names is None and not contains_tracked(row) and constant(row[0]):
        self.__names__ = row
    elif names is not None and known(size(names)):
        self.__target__.write(
            {name: row[place if is_instance(row, list) else name] for place, name in enumerated(names, 0)}
        )
    else:
        self.__target__.write(row)


@call_model("boto3.Service.*")
def service_any(self, *placed, **more):
    service = external(text("aws ", self.__service__))
    write(service, more)
    return service["response"]
