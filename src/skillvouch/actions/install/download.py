"""One bounded download over https, with every redirect checked before it is followed."""

import base64
import socket
import time
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urljoin, urlsplit
from urllib.request import AbstractHTTPHandler, OpenerDirector, ProxyHandler, Request

from skillvouch.base import limits
from skillvouch.base.errors import SkillvouchError
from skillvouch.lock import urls
from skillvouch.lock.urls import UrlCheck, without_credentials

_SILENT_SECONDS = 30
_WHOLE_SECONDS = 300


class Download(NamedTuple):
    url: str
    """Where it came from in the end."""
    data: bytes


class DownloadError(SkillvouchError):
    """The server gave no file."""

    is_answer = False
    """It was reached, so another of its URLs may do better."""


def download(url: str, check: UrlCheck, came_from: str = "") -> Download:
    """`came_from` is the index that named `url`, if one did."""
    given, came_from, deadline = url, came_from or url, time.monotonic() + _WHOLE_SECONDS
    for _ in range(urls.MOST_REDIRECTS):
        urls.check_step(url, came_from, check)
        try:
            with _request(url) as response:
                location = response.getheader("Location")
                if response.status == 200:
                    return Download(url, _body(response, given, deadline))
                if response.status not in urls.REDIRECTS or not location:
                    raise _failure(given, f"the server answered {response.status}", is_answer=True)
            came_from, url = url, urljoin(url, location)
        except (OSError, HTTPException, ValueError) as error:
            cause = getattr(error, "reason", error)
            text = getattr(cause, "strerror", "") or str(cause) or repr(cause)
            # A library's message may quote the URL, with its token.
            raise _failure(given, text.replace(urlsplit(url).query or "\0", "")) from None
    raise _failure(given, "it redirects too often", is_answer=True)


def _request(url: str) -> HTTPResponse:
    parts, is_local = urlsplit(url), urls.names_loopback(url)
    headers = {"User-Agent": "skillvouch"}
    if parts.username:
        pair = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
        headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
    path, query = (quote(text, safe="%/:=&?~+!$,;'@()*[]") for text in (parts.path, parts.query))
    bare = parts._replace(netloc=parts.netloc.rpartition("@")[2], path=path, query=query, fragment="")
    opener = OpenerDirector()
    opener.add_handler(ProxyHandler({} if is_local else None))
    opener.add_handler(_Handler(url))
    response: HTTPResponse = opener.open(Request(bare.geturl(), headers=headers), timeout=_SILENT_SECONDS)
    return response


class _Handler(AbstractHTTPHandler):
    def __init__(self, url: str) -> None:
        super().__init__()
        self._url = url

    http_request = https_request = AbstractHTTPHandler.do_request_

    def http_open(self, request: Request) -> HTTPResponse:
        return self.do_open(HTTPConnection, request)

    def https_open(self, request: Request) -> HTTPResponse:
        is_direct = request.host == unquote(urlsplit(request.full_url).netloc)
        if is_direct and not urls.names_loopback(self._url):
            return self.do_open(_RemoteConnection, request)
        urls.check_resolved(self._url)
        return self.do_open(HTTPSConnection, request)


class _RemoteConnection(HTTPSConnection):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._create_connection = _connect_to_remote


def _connect_to_remote(address: tuple[str, int], timeout: float, *_: object) -> socket.socket:
    *others, last = urls.remote_addresses(*address)
    for host in others:
        try:
            return socket.create_connection((host, address[1]), timeout)
        except OSError:
            continue
    return socket.create_connection((last, address[1]), timeout)


def _body(response: HTTPResponse, url: str, deadline: float) -> bytes:
    data = bytearray()
    while len(data) + (response.length or 0) <= limits.ARCHIVE_BYTES:
        if time.monotonic() > deadline:
            raise _failure(url, f"it took more than {_WHOLE_SECONDS} seconds")
        if not (more := response.read1(1 << 20)):
            if response.length:
                raise _failure(url, "the connection ended early")
            return bytes(data)
        data += more
    raise _failure(url, f"it has more than {limits.ARCHIVE_BYTES:,} bytes", is_answer=True)


def _failure(url: str, cause: str, *, is_answer: bool = False) -> DownloadError:
    error = DownloadError(
        f"{without_credentials(url)} could not be fetched: {cause.rstrip('.')}.",
        "Check the address, or download it yourself and give the file.",
    )
    error.is_answer = is_answer
    return error
