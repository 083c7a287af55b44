"""What the profile of AWS's own tools says, where botocore is installed."""

import functools
import os
from typing import Any, NamedTuple


class Profile(NamedTuple):
    keys: tuple[str, str] | None = None
    token: str | None = None
    region: str | None = None
    endpoint: str | None = None
    ca_bundle: str | None = None


@functools.lru_cache(maxsize=1)
def _session(_process: int, _environment: frozenset[tuple[str, str]]) -> Any:
    """It keeps credentials that expire, and renews them."""
    import botocore.session

    session = botocore.session.Session()
    # These two ask an address of the cloud's, which is done only once a bucket has refused a request.
    for provider in ("iam-role", "container-role"):
        session.get_component("credential_provider").remove(provider)
    return session


def profile() -> Profile:
    try:
        session = _session(os.getpid(), frozenset(os.environ.items()))
    except ImportError:
        return Profile()
    settings = session.get_scoped_config()
    services = session.full_config.get("services", {}).get(settings.get("services"), {})
    endpoint = services.get("s3", {}).get("endpoint_url") or settings.get("endpoint_url")
    found = Profile(region=settings.get("region"), endpoint=endpoint, ca_bundle=settings.get("ca_bundle"))
    # Keys in the environment come first, and need no look-up.
    if os.environ.get("AWS_ACCESS_KEY_ID") or (credentials := session.get_credentials()) is None:
        return found
    frozen = credentials.get_frozen_credentials()
    return found._replace(keys=(frozen.access_key, frozen.secret_key), token=frozen.token)
