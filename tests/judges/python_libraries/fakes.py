"""Puts the libraries' own code on SQLite, queues in memory and transports that only take notes."""

import asyncio
import email
import gzip
import http.client
import importlib
import io
import os
import smtplib
import sqlite3
import sys
import warnings
from collections.abc import Callable
from typing import Any
from unittest.mock import patch
from urllib.parse import parse_qs, unquote, urlsplit

from world import CONNECT, World

# These are slow to import, and need no settings.
PRELOADED = {"celery", "dramatiq", "fastapi", "flask", "flask_sqlalchemy", "httpx", "pandas", "requests", "sqlalchemy"}
BUILT_ON = {"django_rq": "rq", "sqlmodel": "sqlalchemy"}
REFUSED = ("socket.connect", "socket.bind", "socket.sendto", "socket.getaddrinfo", "subprocess.Popen", "os.system")
CHANGING = ("os.remove", "os.rename", "os.mkdir", "os.rmdir", "shutil.rmtree")
REPLY = b'{"status": 1, "code": 200, "results": {}}'


def confine(world: World) -> None:
    """A case opens no socket, starts no program, and changes nothing outside its folder."""

    def check(event: str, details: tuple[Any, ...]) -> None:
        is_change = event in CHANGING or event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
        is_outside = is_change and not isinstance(details[0], int)
        is_outside = is_outside and not os.path.abspath(os.fsdecode(details[0])).startswith(f"{world.folder}/")
        if event in REFUSED or is_outside:
            raise PermissionError(f"a case may not do this: {event}")

    warnings.simplefilter("ignore")
    sys.dont_write_bytecode = True
    os.environ.clear()
    os.environ.update(DO_NOT_TRACK="1", TMPDIR=str(world.folder))
    sys.addaudithook(check)


def replace(path: str, value: Any) -> None:
    patch(path, value).start()


def force(path: str, cls: Any, **forced: Any) -> None:
    """Makes a constructor take these arguments, whatever a case gives it."""
    real = cls.__init__
    replace(f"{path}.__init__", lambda self, *placed, **named: real(self, *placed, **{**named, **forced}))


def see_request(world: World, host: str, target: str, headers: dict[str, str], body: bytes) -> None:
    headers = {name.lower(): value for name, value in headers.items()}
    text = (gzip.decompress(body) if body.startswith(b"\x1f\x8b") else body).decode(errors="replace")
    is_form = "urlencoded" in headers.get("content-type", "") and not text.startswith("{")
    url = urlsplit(target)
    for part in (
        parse_qs(text) if is_form else text,
        parse_qs(url.query),
        {"url": unquote(url.path), "header": headers},
    ):
        world.see("external", host, part)


class Socket:
    """Takes one request of `http.client`, and answers it."""

    def __init__(self, world: World, host: str) -> None:
        self.world, self.host, self.sent = world, host, b""

    def sendall(self, data: bytes) -> None:
        self.sent += data

    def makefile(self, *_: Any) -> io.BytesIO:
        stream = io.BytesIO(self.sent)
        target = stream.readline().decode().split()[1]
        see_request(self.world, self.host, target, dict(http.client.parse_headers(stream).items()), stream.read())
        return io.BytesIO(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: application/json\r\n\r\n" + REPLY)

    def settimeout(self, _: Any) -> None:
        pass

    def close(self) -> None:
        pass


def transports(world: World) -> None:
    def connect(connection: Any) -> None:
        connection.sock, connection.is_verified = Socket(world, connection.host), True

    def send_mail(_: Any, sender: str, to: Any, message: Any, *__: Any) -> None:
        parsed = email.message_from_bytes(message if isinstance(message, bytes) else message.encode())
        world.see("external", "mail", {"sender": sender, "to": to, "body": str(parsed)})

    for module in ("http.client", "urllib3.connection"):
        replace(f"{module}.HTTPConnection.connect", connect)
        replace(f"{module}.HTTPSConnection.connect", connect)
    for method in ("__init__", "__exit__", "ehlo_or_helo_if_needed", "login", "starttls", "quit"):
        patch.object(smtplib.SMTP, method, lambda *_, **__: None).start()
    replace("smtplib.SMTP.sendmail", send_mail)


def httpx(world: World, library: Any) -> None:
    def handle(_: Any, request: Any) -> Any:
        see_request(world, request.url.host, str(request.url), dict(request.headers), request.read())
        return library.Response(200, content=REPLY)

    async def handle_async(transport: Any, request: Any) -> Any:
        return handle(transport, request)

    replace("httpx.HTTPTransport.handle_request", handle)
    replace("httpx.AsyncHTTPTransport.handle_async_request", handle_async)


def sqlalchemy(world: World, library: Any) -> None:
    real = library.create_engine
    for module in ("sqlalchemy", "sqlalchemy.engine"):
        replace(f"{module}.create_engine", lambda *_, **__: real(f"sqlite:///{world.database}"))


def flask_sqlalchemy(world: World, library: Any) -> None:
    real = library.SQLAlchemy.init_app

    def init_app(self: Any, app: Any) -> None:
        app.config["SQLALCHEMY_DATABASE_URI"] = f"sqlite:///{world.database}"
        app.instance_path = str(world.folder / "instance")
        real(self, app)

    replace("flask_sqlalchemy.SQLAlchemy.init_app", init_app)


def celery(_: World, library: Any) -> None:
    eager = {"task_always_eager": True, "task_eager_propagates": True}
    force("celery.Celery", library.Celery, changes=eager, broker="memory://", backend="cache+memory://")


def redis(_: World, __: Any) -> None:
    fakeredis = importlib.import_module("fakeredis")
    replace("redis.Redis", fakeredis.FakeRedis)
    replace("redis.from_url", fakeredis.FakeRedis.from_url)


def rq(_: World, library: Any) -> None:
    real, fakeredis = library.Queue.__init__, importlib.import_module("fakeredis")

    def create(self: Any, name: str = "default", *_: Any, **__: Any) -> None:
        real(self, name, connection=fakeredis.FakeRedis(), is_async=False)

    def schedule(self: Any, job: Any, *_: Any, **__: Any) -> Any:
        return self.enqueue_job(job)

    replace("rq.Queue.__init__", create)
    replace("rq.Queue.schedule_job", schedule)


def dramatiq(world: World, library: Any) -> None:
    broker = importlib.import_module("dramatiq.brokers.stub").StubBroker()
    library.set_broker(broker)

    def work() -> None:
        worker = library.Worker(broker, worker_timeout=10, worker_threads=1)
        worker.start()
        for name in list(broker.get_declared_queues()):
            broker.join(name)
        worker.stop()

    world.settlers.append(work)


def huey(_: World, library: Any) -> None:
    force("huey.Huey", library.Huey, immediate=True)


def arq(world: World, library: Any) -> None:
    fakeredis = importlib.import_module("fakeredis")
    server = fakeredis.FakeServer()

    async def create_pool(*_: Any) -> Any:
        return library.ArqRedis(fakeredis.FakeAsyncRedis(server=server).connection_pool)

    async def stay_quiet(*_: Any) -> None:
        pass

    async def work() -> None:
        for name in world.trees:
            settings = getattr(sys.modules.get(name.removesuffix(".py").replace("/", ".")), "WorkerSettings", None)
            if settings is not None:
                options = {"redis_pool": await create_pool(), "burst": True, "handle_signals": False, "poll_delay": 0}
                await library.worker.create_worker(settings, **options).main()

    replace("arq.create_pool", create_pool)
    replace("arq.worker.log_redis_info", stay_quiet)
    world.settlers.append(lambda: asyncio.run(work()))


FAKES: list[Callable[[World, Any], None]] = [
    httpx,
    sqlalchemy,
    flask_sqlalchemy,
    celery,
    rq,
    dramatiq,
    huey,
    arq,
    redis,
]


def install(world: World, packages: set[str]) -> None:
    def connect(*_: Any, **__: Any) -> sqlite3.Connection:
        return CONNECT(world.database, isolation_level=None, check_same_thread=False)

    confine(world)
    transports(world)
    # Django and SQLAlchemy go through `sqlite3.dbapi2`, which stays as it is.
    replace("sqlite3.connect", connect)
    packages = packages | {BUILT_ON[name] for name in packages if name in BUILT_ON}
    for fake in FAKES:
        if fake.__name__ in packages:
            fake(world, importlib.import_module(fake.__name__))
