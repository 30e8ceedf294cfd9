"""The target that an OpenAPI page describes. Pure, and the page may hold anything."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

_MESSAGE = ("message", "input", "query", "question", "prompt", "text", "content", "usermessage", "chatinput")
_THREAD = ("conversationid", "conversation", "threadid", "thread", "sessionid", "session", "chatid")
_REPLY = ("reply", "answer", "response", "output", "finaloutput", "text", "content", "message", "result")
_PLAIN_PATH = re.compile(r"(/[\w.~:@-]*)+", re.ASCII)
_PROTOCOL_IN_PATH = {"ag-ui": r"ag[-_]?ui", "vercel": r"vercel|ai[-_]sdk"}
_CHAT_IN_PATH = re.compile(r"chat|agent|ask|message|invoke|run|query", re.IGNORECASE)
_SEE_RAW = "`gate agent chat Hello --raw` shows the response and its paths."


class Fit(NamedTuple):
    """A target's settings, and what the user should know about them."""

    settings: dict[str, Any]
    notes: tuple[str, ...] = ()


def at(data: Any, *keys: str) -> Any:
    """The value under these keys, or None."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def posts_in(page: Any) -> dict[str, Any]:
    """The POST operations whose path has no parameter, and nothing that a template or a variable could start with."""
    paths = _mapping(at(page, "paths"))
    return {path: item["post"] for path, item in paths.items() if _PLAIN_PATH.fullmatch(path) and at(item, "post")}


def graphs_in(page: Any) -> list[Any]:
    """The graphs of a LangGraph server, which lists them as the values of `graph_id`."""
    return _items(at(page, "components", "schemas", "Assistant", "properties", "graph_id", "enum"))


def fits_in(page: Any, base: str, paths: Iterable[str], named: bool = False) -> list[Fit]:
    """A target for each operation that looks like a chat, the likeliest first. With `named`, for every one."""
    posts = posts_in(page)
    ordered = sorted(paths, key=lambda path: not _CHAT_IN_PATH.search(path))
    fits = filter(None, (_fit(page, base, path, posts[path], named) for path in ordered))
    return sorted(fits, key=lambda fit: fit.settings["backend"] == "http")


def fit_by_name(url: str, path: str) -> Fit | None:
    """The target for an endpoint whose path names its protocol."""
    for backend, sign in _PROTOCOL_IN_PATH.items():
        if re.search(sign, path, re.IGNORECASE):
            return Fit({"backend": backend, "url": url}, (f"Only the path's name says that it speaks {backend}.",))
    return None


def _fit(page: Any, base: str, path: str, operation: Any, named: bool) -> Fit | None:
    url, request = base + path, _schema(page, at(operation, "requestBody"))
    fields = _mapping(request.get("properties"))
    names = {_folded(name): name for name in fields}
    if {"threadid", "runid", "messages"} <= names.keys():
        return Fit({"backend": "ag-ui", "url": url})
    has_parts = at(_resolved(page, _resolved(page, fields.get("messages")).get("items")), "properties", "parts")
    if "messages" in fields and ("trigger" in fields or has_parts):
        return Fit({"backend": "vercel", "url": url})
    if body := _body(names):
        unfilled = [name for name in _items(request.get("required")) if isinstance(name, str) and name not in body]
        notes = [f"The request also requires {', '.join(unfilled)}: add to `body`."] if unfilled else []
        return _http_fit(page, url, operation, body, notes)
    if fit := fit_by_name(url, path):
        return fit
    if named or (not fields and _CHAT_IN_PATH.search(path)):
        note = "The page does not say what to send. Correct `body`, or set `backend` to ag-ui or vercel."
        return _http_fit(page, url, operation, {"message": "{{ message }}"}, [note])
    return None


def _body(names: dict[str, str]) -> dict[str, str]:
    if message := _first(names, _MESSAGE):
        body = {message: "{{ message }}"}
    elif "messages" in names:
        body = {names["messages"]: "{{ messages }}"}
    else:
        return {}
    return body | ({thread: "{{ conversation }}"} if (thread := _first(names, _THREAD)) else {})


def _http_fit(page: Any, url: str, operation: Any, body: dict[str, str], notes: list[str]) -> Fit:
    fields = _mapping(_schema(page, at(operation, "responses", "200")).get("properties"))
    texts = {_folded(name): name for name in fields if not _resolved(page, fields[name]).get("properties")}
    reply = _first(texts, _REPLY)
    if not reply:
        notes = [*notes, f"The page does not say where the reply's text is, so set `reply`. {_SEE_RAW}"]
    return Fit({"backend": "http", "url": url, "body": body, "reply": f"$.{reply}" if reply else "$"}, tuple(notes))


def _schema(page: Any, message: Any) -> dict[str, Any]:
    return _resolved(page, at(_resolved(page, message), "content", "application/json", "schema"))


def _resolved(page: Any, schema: Any) -> dict[str, Any]:
    """Follow references within the page, and take the first of several choices."""
    for _ in range(10):
        reference = at(schema, "$ref")
        if isinstance(reference, str) and reference.startswith("#/"):
            schema = at(page, *reference.split("/")[1:])
        elif choices := _items(at(schema, "allOf") or at(schema, "anyOf") or at(schema, "oneOf")):
            schema = choices[0]
        else:
            break
    return _mapping(schema)


def _first(names: dict[str, str], wanted: Iterable[str]) -> str | None:
    return next((names[name] for name in wanted if name in names), None)


def _folded(name: str) -> str:
    return name.lower().replace("_", "")


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
