"""A `bursar serve --http` that runs elsewhere."""

import re
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

import httpx2
from mcp.client.streamable_http import streamable_http_client

from bursar import _failures
from bursar._connection import Streams
from bursar._error import X402Error

# With any other status a proxy may have passed the call on. Bursar marks its own refusals.
_TURNED_AWAY = (401, 403, 404, 405, 413, 429, 431)


class Remote:
    def __init__(self, url: str, token: str | None) -> None:
        address = httpx2.URL()
        with suppress(httpx2.InvalidURL):
            address = httpx2.URL(url)
        if address.scheme not in ("http", "https") or not address.host:
            raise ValueError("`url` must be a whole http or https URL.")
        if token is not None and not re.fullmatch(r"\s*[!-~]+\s*", token):
            raise ValueError("`token` must be the one word that `bursar token issue` printed.")
        self._url = url
        self._origin = f"{address.scheme}://{address.netloc.decode()}"
        self._is_local = address.host in ("localhost", "127.0.0.1", "::1")
        self._headers = {"Authorization": f"Bearer {token.strip()}"} if token else {}

    def __str__(self) -> str:
        return self._origin

    @asynccontextmanager
    async def open(self, on_end: Callable[[X402Error], None]) -> AsyncIterator[Streams]:
        async with (
            httpx2.AsyncClient(
                headers=self._headers,
                # The provider times each call as a whole.
                timeout=None,
                # A token for this machine is not for the eyes of HTTP_PROXY.
                trust_env=not self._is_local,
                event_hooks={"response": [self._check]},
            ) as http,
            streamable_http_client(
                self._url, http_client=http, keep_open_on_network_error=True
            ) as streams,
        ):
            yield streams

    def explain(self, error: BaseException) -> X402Error:
        cause = error.__cause__
        if isinstance(cause, _Refusal):
            return cause.error
        if isinstance(cause, httpx2.ConnectError):
            message = f"Cannot connect to {self}: {cause}"
            kind = "tls" if _is_from_tls(cause) else "connect"
            return _failures.disconnected(message, kind, sent=False, host=self._origin)
        return _failures.from_sdk(error)

    async def _check(self, response: httpx2.Response) -> None:
        """The SDK drops the status, which alone tells a bad token from a busy server."""
        status = response.status_code
        # MCP's own errors, an unknown tool among them, may come with 400.
        if status <= 400:
            return
        await response.aread()
        said, ran = None, status not in _TURNED_AWAY
        with suppress(ValueError, LookupError, TypeError):
            refusal = response.json()["error"]
            said = refusal["message"]
            ran = refusal["data"]["ran"] is not False
        code, hint = {
            401: ("PERMISSION_DENIED", "Pass a `token` from `bursar token issue`."),
            403: ("PERMISSION_DENIED", "Ask the operator to allow this host."),
            404: ("UPSTREAM_ERROR", "Check that `url` ends in /mcp."),
            413: ("INVALID_INPUT", "Send less."),
            429: ("RATE_LIMIT_EXCEEDED", ""),
        }.get(status, ("UPSTREAM_ERROR", ""))
        wait = response.headers.get("retry-after", "")
        error = _failures.failure(
            code,
            f"{self} answered {status}: {said or response.reason_phrase}",
            sent=ran,
            passing=status in (408, 429) or status >= 500,
            hint=hint,
            status_code=status,
            body=said,
            retry_after=int(wait) if re.fullmatch(r"[0-9]{1,9}", wait) else None,
        )
        if status == 429:
            error.details.update(limit=None, window=None)
        raise _Refusal(error)


def _is_from_tls(error: BaseException | None) -> bool:
    while error and not isinstance(error, ssl.SSLError):
        error = error.__cause__ or error.__context__
    return error is not None


class _Refusal(httpx2.RequestError):
    """The SDK hands an error of this kind to the one call that met it, as the cause."""

    def __init__(self, error: X402Error) -> None:
        super().__init__(error.message)
        self.error = error
