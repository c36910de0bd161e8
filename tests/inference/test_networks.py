"""The rule alone. Nothing here opens a socket."""

import pytest

from accounts import networks

PUBLIC = ["93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34", "64:ff9b::5db8:d822"]
PRIVATE = [
    *("127.0.0.1", "127.9.9.9", "0.0.0.0", "10.0.0.1", "172.16.0.1", "192.168.1.1", "100.64.0.1"),
    *("::1", "::", "fd12::1", "::ffff:127.0.0.1", "::ffff:a00:1", "64:ff9b::a00:1", "2002:a00:1::"),
]
GUARDED = [
    *("169.254.169.254", "::ffff:169.254.169.254", "fe80::1%eth0", "100.100.100.200"),
    *("168.63.129.16", "fd00:ec2::254"),
]
NOWHERE = ["224.0.0.1", "255.255.255.255", "192.0.0.8", "ff02::1", "2130706433", "0177.0.0.1", ""]


def allowed(*setting):
    addresses = [*PUBLIC, *PRIVATE, *GUARDED, *NOWHERE]
    return [address for address in addresses if networks.allows(address, networks.parse(setting))]


def test_with_no_leave_only_public_addresses_are_allowed():
    assert allowed() == allowed("", " ") == PUBLIC


def test_leave_for_private_ranges_stops_short_of_a_clouds_credentials():
    assert allowed("private") == PUBLIC + PRIVATE
    assert not set(GUARDED) & set(allowed("0.0.0.0/0", "::/0"))


def test_leave_for_one_network_covers_every_spelling_of_it_and_no_other():
    inside = ["10.0.0.1", "::ffff:a00:1", "64:ff9b::a00:1", "2002:a00:1::"]
    assert allowed(" 10.0.0.0/24") == PUBLIC + inside
    assert allowed("100.100.100.200") == [*PUBLIC, "100.100.100.200"]


def test_a_mistake_in_the_setting_is_named():
    with pytest.raises(ValueError, match=r"ROLLYARD_MODEL_NETWORKS.*'localhost'"):
        networks.parse(["localhost"])
