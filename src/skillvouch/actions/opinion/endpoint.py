"""One request to an OpenAI-compatible chat endpoint."""

import json
import os
import time
from http.client import HTTPException
from ipaddress import ip_address
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

from skillvouch.base.errors import SkillvouchError
from skillvouch.config.judge import JudgeSettings

_ATTEMPTS = 5
_WORTH_RETRYING = (408, 429, 500, 502, 503, 504, 529)
_LONGEST_WAIT_SECONDS = 60
_MOST_ANSWER_BYTES = 4 * 1024 * 1024
_REMEDY = "Check `[judge]` in your own skillvouch.toml and that the server runs, or leave out --judge."


class _NoRedirects(HTTPRedirectHandler):
    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class Endpoint:
    def __init__(self, settings: JudgeSettings) -> None:
        self._settings = settings
        self.url = settings.url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self._headers = {"Content-Type": "application/json", "User-Agent": "skillvouch"}
        if key := self._key():
            self._headers["Authorization"] = f"Bearer {key}"
        # A clone can set `HTTPS_PROXY`, so only a proxy in the settings is used.
        proxies = dict.fromkeys(("http", "https"), settings.proxy) if settings.proxy else {}
        self._opener = build_opener(ProxyHandler(proxies), _NoRedirects)
        self._takes_options = True

    def _key(self) -> str:
        name, address = self._settings.api_key_env, urlsplit(self.url)
        if not name:
            return ""
        key = os.environ.get(name, "").strip()
        if not (key and key.isascii() and key.isprintable()):
            raise SkillvouchError(f"The judge's key is to be in ${name}, which holds none.", f"Set {name}.")
        if address.scheme != "https" and not _is_loopback(address.hostname or ""):
            raise SkillvouchError(f"The key would go to {address.hostname} unencrypted.", "Use an https URL.")
        return key

    def ask(self, instructions: str, text: str, schema: dict[str, Any]) -> str:
        """The model's answer. It is offered no tools."""
        body = {
            "model": self._settings.model,
            "messages": [{"role": "system", "content": instructions}, {"role": "user", "content": text}],
        }
        answer_format = {
            "type": "json_schema",
            "json_schema": {"name": "review", "schema": schema, "strict": True},
        }
        options = {"temperature": 0, "response_format": answer_format}
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                return self._content(self._post(body | options if self._takes_options else body))
            except HTTPError as error:
                if error.code in (400, 422) and self._takes_options and attempt < _ATTEMPTS:
                    self._takes_options = False
                elif error.code in _WORTH_RETRYING and attempt < _ATTEMPTS:
                    time.sleep(_wait(error.headers.get("Retry-After", ""), attempt))
                else:
                    raise self.failure(f"it answered {error.code} {error.reason}") from None
                error.close()
            except (OSError, HTTPException) as error:
                cause = getattr(error, "reason", error)
                raise self.failure(getattr(cause, "strerror", "") or str(cause) or repr(cause)) from None
        raise AssertionError("the last attempt returns or raises")

    def failure(self, cause: str, remedy: str = _REMEDY) -> SkillvouchError:
        host = urlsplit(self.url).hostname
        return SkillvouchError(f"The judge at {host} gave no opinion: {cause.rstrip('.')}.", remedy)

    def _post(self, body: dict[str, Any]) -> bytes:
        request = Request(self.url, json.dumps(body).encode(), self._headers)
        with self._opener.open(request, timeout=self._settings.timeout) as response:
            return bytes(response.read(_MOST_ANSWER_BYTES))

    def _content(self, data: bytes) -> str:
        try:
            choice = json.loads(data)["choices"][0]
            content, ending = choice["message"]["content"], choice.get("finish_reason")
        except (ValueError, LookupError, TypeError, RecursionError):
            raise self.failure("its answer is not a chat completion") from None
        if ending == "length":
            raise self.failure("its answer was cut off", "Lower `part_characters` under `[judge]`.")
        if ending == "content_filter" or not isinstance(content, str):
            raise self.failure("it declined to answer", "Read the unit yourself, or name another model.")
        return content


def _wait(retry_after: str, attempt: int) -> float:
    asked = retry_after.replace(".", "", 1).isdecimal()
    return min(float(retry_after) if asked else 2.0 ** (attempt - 1), _LONGEST_WAIT_SECONDS)


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
