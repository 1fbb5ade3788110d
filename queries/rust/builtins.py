"""The longer models of builtins.toml."""

from prelude import (
    append,
    builtins,
    call_model,
    called,
    class_of,
    either,
    error_payloads,
    formatted,
    gap,
    get_member,
    inferred,
    is_function,
    is_instance,
    logged,
    new,
    unknown,
    without_null_or_err,
)


@call_model("builtins.dbg!")
def builtins_dbg(value):
    logged(formatted("{:?}", value))
    return value


@call_model("builtins.anything.{filter,inspect,inspect_err}")
def anything_filter(self, test):
    test(without_null_or_err(self) if called != "inspect_err" else error_payloads(self) or unknown())
    return either(self, None)


@call_model("builtins.__wrapped__")
def builtins_wrapped(value):
    run = lambda one: one(unknown()) if is_function(one) else one
    return inferred(
        tuple([run(one) for one in without_null_or_err(value)])
        if is_instance(without_null_or_err(value), tuple)
        else run(value)
    )


@call_model("builtins._formatted")
def builtins_formatted(value, method):
    target = new(builtins.Formatter, _text="")
    get_member(class_of(value), method)(value, target)
    return target._text


@call_model("builtins.__lost__")
def builtins_lost(value):
    gap("a traced value is set through a reference, and is not followed to what that points at", value)
    return value


@call_model("builtins.{channel,sync_channel}")
def builtins_channel():
    sent = []
    return (new(builtins.Sender, _sent=sent), new(builtins.Receiver, _sent=sent))


@call_model("builtins.Sender.{send,try_send,blocking_send}")
def sender_send(self, value):
    append(self._sent, value)
    gap("a traced value is sent through a channel, and may be received where it is not followed", value, escapes=True)
    return unknown()
