"""A client for GitHub's REST API. A plugin that uses it must itself depend on `githubkit`."""

from __future__ import annotations

from datetime import timedelta
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from githubkit import GitHub
    from githubkit.exception import GitHubException
    from githubkit.typing import RetryOption

__all__ = ["github_client"]

_LONGEST_WAIT = timedelta(seconds=90)
_MAX_RETRIES = 2


def github_client(token: str, base_url: str | None = None) -> GitHub[Any]:
    """A client that gives each request 30 seconds, and retries it at most twice.

    It waits for a rate limit that ends within 90 seconds, and retries after a server error. A POST
    is not retried after a server error, because it may have created its comment or issue anyway.
    """
    from githubkit import GitHub

    return GitHub(token, base_url=base_url or None, timeout=30, http_cache=False, auto_retry=_retry)


def _retry(error: GitHubException, retries: int) -> RetryOption:
    from githubkit.exception import RateLimitExceeded, RequestFailed
    from githubkit.typing import RetryOption

    if not isinstance(error, RequestFailed) or retries >= _MAX_RETRIES:
        return RetryOption(False)
    if isinstance(error, RateLimitExceeded):
        return RetryOption(error.retry_after <= _LONGEST_WAIT, error.retry_after)
    is_safe = error.response.status_code >= 500 and error.request.method != "POST"
    return RetryOption(is_safe, timedelta(seconds=retries + 1))
