"""The longer models of http_clients.toml."""

from prelude import _http, call_model, compute, element, get_raw_member, is_instance, requests, text, url_host


# A client adds its own headers, parameters and cookies to each request.
@call_model("requests._send")
def requests_send(client, url, given):
    base = get_raw_member(client, "base_url")
    if url_host(url) is None and base is not None:
        url = text(base, "/", url)
    sent = {}
    for name in ["params", "headers", "cookies"]:
        sent[name] = {**get_raw_member(client, name), **given.get(name)}
    login = compute(given.get("auth") or get_raw_member(client, "auth"))
    return _http.send(
        url,
        requests._pairs(given.get("data")),
        given.get("json"),
        given.get("content"),
        requests._pairs(given.get("files")),
        sent["params"],
        {"header": [sent["headers"], {"authorization": login}], "cookie": sent["cookies"]},
    )


# A form may be given as a list of names and values.
@call_model("requests._pairs")
def requests_pairs(given):
    is_paired = is_instance(given, list) is True and is_instance(element(given), tuple) is True
    return {**given} if is_paired else given
