"""The proxy and the certificate authorities that the environment asks for."""

import contextlib
import functools
import os
import ssl
import sys
import threading
from ipaddress import ip_address, ip_network
from urllib.request import getproxies, getproxies_environment, proxy_bypass

from yarl import URL

from handrail.core.errors import ModelError

_loading = threading.Lock()  # or many first requests at once would each load the certificates


def proxy_for(url: URL) -> URL | None:
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    exempt = proxies.get("no", "").lower().replace(",", " ").split()
    if not proxy or any(_matches(url, entry) for entry in exempt):
        return None
    # A proxy from the settings of Windows or macOS has its exceptions there, and spares loopback.
    is_local = url.host in ("localhost", "127.0.0.1", "::1")
    if not getproxies_environment() and (is_local or proxy_bypass(url.host or "")):
        return None
    return URL(proxy if "://" in proxy else f"http://{proxy}")


def _matches(url: URL, entry: str) -> bool:
    """An entry of NO_PROXY is `*`, a network, or a host or domain with an optional port."""
    with contextlib.suppress(ValueError):
        return ip_address(url.host or "") in ip_network(entry, strict=False)
    domain = "." + entry.removeprefix(f"{url.scheme}://").lstrip("*.")
    host = f".{url.host_subcomponent}"
    return entry == "*" or host.endswith(domain) or f"{host}:{url.port}".endswith(domain)


def trusted() -> ssl.SSLContext:
    """Trust the authorities in SSL_CERT_FILE, else those in SSL_CERT_DIR, else the system's."""
    file, folder = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    try:
        with _loading:
            return _load(file or None, None if file else folder or None)
    except OSError as error:
        raise ModelError(
            f"Cannot load SSL_CERT_FILE, which is {file}: {error}.", cause="setup"
        ) from None


@functools.cache
def _load(file: str | None, folder: str | None) -> ssl.SSLContext:
    # truststore would load a Linux system's file again for each connection.
    if file or folder or (sys.platform == "linux" and ssl.get_default_verify_paths().cafile):
        return ssl.create_default_context(cafile=file, capath=folder)
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
