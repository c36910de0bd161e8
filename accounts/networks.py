"""Which addresses the hub may connect to for a user, who types a model's or a webhook's URL."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network


def _networks(text: str) -> list[Network]:
    return [ip_network(word) for word in text.split()]


# A connection to the unspecified address, which servers print as theirs, goes to loopback.
_PRIVATE = _networks(
    "127.0.0.0/8 0.0.0.0/32 10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 "
    "::1/128 ::/128 fc00::/7"
)
# Link-local ranges, and the other places where clouds hand out a machine's credentials.
_GUARDED = _networks(
    "169.254.0.0/16 fe80::/10 100.100.100.200/32 168.63.129.16/32 fd00:ec2::/32 fd20:ce::254/128"
)
# What some versions of Python take for global.
_NOT_PUBLIC = _networks("192.0.0.0/24 192.88.99.0/24 2001::/23")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Mapped, translated, compatible and NAT64: an IPv4 address in the last 32 bits.
_WRAPPERS = _networks("::ffff:0:0/96 ::ffff:0:0:0/96 ::/96 64:ff9b::/96")


def parse(words: Iterable[str]) -> list[Network]:
    """The operator's setting: CIDRs, and the word `private`."""
    found: list[Network] = []
    for word in filter(None, map(str.strip, words)):
        try:
            found += _PRIVATE if word.lower() == "private" else [ip_network(word, strict=False)]
        except ValueError:
            detail = f"ROLLYARD_MODEL_NETWORKS takes `private` or CIDRs, and not {word!r}."
            raise ValueError(detail) from None
    return found


def allows(address: str, networks: list[Network]) -> bool:
    try:
        parsed = ip_address(address.partition("%")[0])
    except ValueError:
        return False
    return all(_allows(reached, networks) for reached in _destinations(parsed))


def _allows(address: Address, networks: list[Network]) -> bool:
    listed = [network for network in networks if address in network]
    if guard := next((network for network in _GUARDED if address in network), None):
        return any(network.prefixlen >= guard.prefixlen for network in listed)
    return bool(listed) or _is_public(address)


def _is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address) and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not _within(address, _NOT_PUBLIC)


def _destinations(address: Address) -> list[Address]:
    """Everywhere that a packet to it may end up."""
    if isinstance(address, IPv4Address) or address.is_loopback or address.is_unspecified:
        return [address]
    last = IPv4Address(address.packed[12:])
    if _within(address, _WRAPPERS):
        return [last]
    is_isatap = address.packed[8:12] in (b"\x00\x00\x5e\xfe", b"\x02\x00\x5e\xfe")
    tunnelled = [address.sixtofour, *(address.teredo or ()), last if is_isatap else None]
    return [address, *(inner for inner in tunnelled if inner is not None)]


def _within(address: Address, networks: list[Network]) -> bool:
    return any(address in network for network in networks)
