"""This chooses the proxy for an outgoing request from HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY.

httpx would do this itself, but it refuses to start where NO_PROXY holds an IPv6 range, such as fd00::/8.
"""

import ipaddress
import urllib.request

import httpx


def _is_within(host: str, listed: str) -> bool:
    """Say whether a host is an IP address inside the address or range that a NO_PROXY item lists."""
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(listed.replace("[", "").replace("]", ""), False)
    except ValueError:
        return False


def proxy_for(address: httpx.URL) -> str | None:
    """Return the proxy that the environment names for this address, or None to connect directly."""
    proxies = urllib.request.getproxies()
    exempt = [one.strip().removeprefix(f"{address.scheme}://") for one in proxies.get("no", "").split(",")]
    if "*" in exempt or any(_is_within(address.host, one) for one in exempt):
        return None
    names = {"no": ",".join(exempt)}
    if urllib.request.proxy_bypass_environment(address.netloc.decode(), names):  # type: ignore[attr-defined]
        return None
    proxy = proxies.get(address.scheme) or proxies.get("all")
    return proxy if proxy is None or "://" in proxy else f"http://{proxy}"
