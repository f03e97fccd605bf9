import pytest

from slim3d import InputError
from slim3d.listening import Address, url_of

NAMED = Address("0.0.0.0", names=["Robot.example"])  # never listened on


@pytest.mark.parametrize(
    ("address", "host", "origin", "taken"),
    [
        (Address(), "127.0.0.1:8000", None, True),
        (Address(), "localhost:9999", "http://localhost:9999", True),
        (Address(), "[::1]:8000", None, True),
        (Address(), "localhost:8000", "http://localhost:3000", False),
        (Address(), "localhost:8000", "null", False),
        (Address(), "other.example:8000", "http://other.example:8000", False),
        (Address(), "localhost.other.example", None, False),
        (Address(), "192.0.2.1:8000", None, False),
        (Address(), "[", None, False),
        (Address(), "", None, False),
        (NAMED, "192.0.2.1:8000", None, True),
        (NAMED, "robot.example", "https://robot.example", True),
        (NAMED, "other.example", None, False),
    ],
)
def test_only_our_own_names_and_origin_are_taken(address, host, origin, taken):
    assert (address.refusal(host, origin) is None) == taken


def test_the_default_is_loopback_and_a_port_in_use_is_named():
    with Address().listen() as listener:
        port = listener.getsockname()[1]
        assert url_of(listener) == f"http://127.0.0.1:{port}"
        with pytest.raises(InputError, match=f"port {port}: Address already in use"):
            Address(port=port).listen()
