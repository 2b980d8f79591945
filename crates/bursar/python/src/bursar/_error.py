"""The error object, as an exception."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

from bursar._result import Result

Effect = Literal["none", "unknown", "applied"]

_FIELDS = (
    *("code", "message", "details", "retryable", "category", "effect", "hint", "next"),
    *("chain", "failed_at", "cause", "request_id"),
)


class X402Error(Exception):
    """A failed call: what failed, in which file, whether money moved and what to do next.

    Like `OSError`, it becomes the subclass for its code, if there is one. The effect is `unknown`
    unless it is given, since `none` is a promise.
    """

    code: str = ""
    category: str = "runtime"

    def __new__(cls, code: str = "", *_: object, **__: object) -> Self:
        subclasses = cls.__subclasses__() if cls is X402Error and code else []
        return super().__new__(next((it for it in subclasses if it.code == code), cls))

    def __init__(
        self,
        code: str = "",
        message: str = "",
        retryable: bool = False,
        *,
        details: Mapping[str, object] | None = None,
        category: str | None = None,
        effect: Effect = "unknown",
        hint: str = "",
        next: Mapping[str, object] | None = None,
        chain: Sequence[str] = (),
        failed_at: Mapping[str, object] | None = None,
        cause: Mapping[str, object] | None = None,
        request_id: str | None = None,
    ) -> None:
        if code and self.code and code != self.code:
            raise TypeError(f"{type(self).__name__} has its own code. Pass the text as `message=`.")
        if not (code or self.code):
            raise TypeError("An X402Error needs a `code`.")
        self.code = code or self.code
        self.message = message
        self.retryable = retryable
        self.details = Result(details)
        self.category = category or self.category
        self.effect: Effect = effect
        self.hint = hint
        self.next = Result(next) if next else None
        self.chain = list(chain)
        nowhere = dict.fromkeys(("tool_id", "config_path", "line"))
        self.failed_at = Result({**nowhere, "validation_errors": [], **(failed_at or {})})
        self.cause = Result(cause) if cause else None
        self.request_id = request_id
        # Unpickling calls the class with these, and then restores the attributes.
        super().__init__(self.code, message)

    @staticmethod
    def from_dict(fields: Mapping[str, Any]) -> "X402Error":
        """Reads the server's error object, passing over any field that a later release adds."""
        return X402Error(**{name: fields[name] for name in _FIELDS if fields.get(name) is not None})

    def to_dict(self) -> dict[str, Any]:
        """Every field, ready for `json.dumps`."""
        return {name: getattr(self, name) for name in _FIELDS}

    @property
    def retry_after(self) -> float | None:
        """The seconds that the server asks callers to wait, if it does."""
        seconds = self.details.get("retry_after")
        return seconds if isinstance(seconds, int | float) else None

    def __str__(self) -> str:
        at = self.failed_at
        lines = [f"[{self.code}] {self.message}"]
        if at.tool_id:
            lines.append(f"Failed at: {at.tool_id}")
        if at.config_path:
            lines.append(f"Config: {at.config_path}" + (f":{at.line}" if at.line else ""))
        lines += [f"- {it.get('field')}: {it.get('error')}" for it in at.validation_errors]
        if self.cause:
            lines.append(f"Cause: [{self.cause.get('code')}] {self.cause.get('message')}")
        lines.append(f"Effect: {self.effect}")
        if self.hint:
            lines.append(f"Hint: {self.hint}")
        return "\n  ".join(map(_printable, lines))


def _printable(text: str) -> str:
    """A seller's or an agent's words cannot forge a line of a log, or drive a terminal."""
    return "".join(it if it.isprintable() else ascii(it)[1:-1] for it in text)
