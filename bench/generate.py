"""Trees of any size, as files by their paths."""

import random
from collections.abc import Iterator
from pathlib import Path

Files = dict[str, str]
# The source's dataset and field, and the target's. An edge that steers rows has no field there.
Edge = tuple[str, str, str, str | None]
COPIED = [f"attribute_{n}" for n in range(10)]
SUMMED = [f"amount_{n}" for n in range(10)]
COLUMNS = ["id", "parent_id", "status", "label", *COPIED, *SUMMED]
SOURCES = 20


def write(root: Path, files: Files) -> Path:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def parents(count: int) -> Iterator[tuple[str, str, str]]:
    """Each model, with the two that it reads. They stand in twenty layers."""
    chance, width = random.Random(1), count // 20
    for n in range(count):
        start = (n // width - 1) * width
        below = [f"raw_{k}" for k in range(SOURCES)] if start < 0 else [f"m_{k}" for k in range(start, start + width)]
        left, right = chance.sample(below, 2)
        yield f"m_{n}", left, right


def model(left: str, right: str, amounts: str, label: str) -> str:
    copied = "".join(f"    base.{name},\n" for name in COPIED)
    return f"""with base as (
    select * from {left} where status <> 'deleted'
),

other as (
    select id, label, {", ".join(SUMMED)} from {right}
)

select
    base.id,
    base.parent_id,
    base.status,
{copied}{amounts}    {label} as label
from base
left join other on base.parent_id = other.id
"""


def dbt(count: int) -> Files:
    """Each model has 24 columns, two CTEs, a join, a loop and a macro."""
    columns = ", ".join(f"{{name: {name}}}" for name in COLUMNS)
    tables = "".join(f"      - {{name: raw_{n}, columns: [{columns}]}}\n" for n in range(SOURCES))
    files = {
        "dbt_project.yml": "name: bench\nprofile: bench\n",
        "macros/tidy.sql": "{% macro tidy(column) %}nullif(lower(trim({{ column }})), ''){% endmacro %}\n",
        "models/sources.yml": f"version: 2\nsources:\n  - name: raw\n    tables:\n{tables}",
    }
    loop = (
        "{%- for n in range(10) %}\n    base.amount_{{ n }} + other.amount_{{ n }} as amount_{{ n }},\n{%- endfor %}\n"
    )
    for n, (name, *read) in enumerate(parents(count)):
        left, right = (
            f"{{{{ source('raw', '{one}') }}}}" if "raw" in one else f"{{{{ ref('{one}') }}}}" for one in read
        )
        files[f"models/part_{n // 100}/{name}.sql"] = model(left, right, loop, "{{ tidy('other.label') }}")
    return files


def rendered(count: int) -> Files:
    amounts = "".join(f"    base.{name} + other.{name} as {name},\n" for name in SUMMED)
    label = "nullif(lower(trim(other.label)), '')"
    return {
        f"{name}.sql": model(f'"db"."main"."{a}"', f'"db"."main"."{b}"', amounts, label)
        for name, a, b in parents(count)
    }


def dbt_edges(count: int) -> Iterator[Edge]:
    for name, left, right in parents(count):
        yield from ((left, column, name, column) for column in COLUMNS if column != "label")
        yield from ((right, column, name, column) for column in ["label", *SUMMED])
        yield from [(left, "status", name, None), (left, "parent_id", name, None), (right, "id", name, None)]


def migrations(count: int) -> Files:
    """In turn, they create a table, add a column and fill it, rename one, and put a view on it."""
    steps = [
        "create table t_{k} (id bigint primary key, parent_id bigint references t_0, name text, note text);",
        "alter table t_{k} add column slug text;\nupdate t_{k} set slug = lower(name);",
        "alter table t_{k} rename column note to remark;\ncreate index on t_{k} (slug);",
        "create view v_{k} as select a.slug, b.name from t_{k} a join t_0 b on a.parent_id = b.id;",
    ]
    return {f"migrations/V{n + 1}__step.sql": steps[n % 4].format(k=n // 4) for n in range(count)}


def code(count: int) -> Files:
    """A FastAPI application in which each module has a table, and routes that write and read it."""
    module = """from fastapi import APIRouter
from pydantic import BaseModel
from sqlalchemy import Column, Integer, String
from app.db import Base, Session

router = APIRouter()

class Row(Base):
    __tablename__ = "thing_N"
    id = Column(Integer, primary_key=True)
    name = Column(String)
    email = Column(String)

class Form(BaseModel):
    name: str
    email: str

@router.post("/things/N")
def create(form: Form):
    session = Session()
    session.add(Row(name=form.name.strip(), email=form.email.lower()))
    session.commit()

@router.get("/things/N/{id}")
def read(id: int):
    row = Session().query(Row).filter(Row.id == id).first()
    return {"name": row.name, "email": row.email}
"""
    routers = "".join(f"from app import thing_{n}\napp.include_router(thing_{n}.router)\n" for n in range(count))
    return {f"app/thing_{n}.py": module.replace("_N", f"_{n}").replace("/N", f"/{n}") for n in range(count)} | {
        "app/__init__.py": "",
        "app/main.py": f"from fastapi import FastAPI\napp = FastAPI()\n{routers}",
        "app/db.py": "from sqlalchemy.orm import declarative_base, sessionmaker\nBase = declarative_base()\nSession = sessionmaker()\n",
    }
