"""The longer models of logging.toml."""

from prelude import call_model, external, write


@call_model("sentry_sdk.{capture_message,capture_exception,set_user,set_tag,set_extra,set_context,add_breadcrumb}")
def sentry_sdk_capture_message(*parts, **more):
    write(external("sentry"), parts)
    return write(external("sentry"), more)
