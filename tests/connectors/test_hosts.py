import pytest

from langur.connectors.hosts import is_private, matches
from langur.errors import LangurError


@pytest.mark.parametrize(
    ("host", "pattern", "listed"),
    [
        ("Example.COM.", "example.com", True),
        ("example.com:8080", "EXAMPLE.com.", True),
        ("example.com:8080", "example.com:8080", True),
        ("example.com:80", "example.com:8080", False),
        ("example.com", "example.com:8080", False),
        ("www.example.com", "example.com", False),
        ("a.b.example.com", "*.example.com", True),
        ("example.com", "*.example.com", False),
        ("notexample.com", "*.example.com", False),
        ("example.com.other.test", "example.com", False),
        ("other.test/.example.com", "*.example.com", False),
        ("Bücher.example", "xn--bcher-kva.example", True),
        ("xn--bcher-kva.example", "bücher.example", True),
        ("strasse.example", "straße.example", False),
        ("exаmple.com", "example.com", False),
        ("[::1]:80", "0:0::1", True),
        ("::1", "[::1]", True),
        ("[::1]:81", "[::1]:80", False),
        ("", "example.com", False),
    ],
)
def test_a_host_is_listed_under_any_spelling_of_it_and_no_other(host, pattern, listed):
    assert matches(host, [pattern]) is listed


@pytest.mark.parametrize("pattern", ["", "*", "https://example.com", "example.com/docs", "a.*.com", "example.com:x"])
def test_a_pattern_that_is_no_host_is_refused(pattern):
    with pytest.raises(LangurError, match="is not a host"):
        matches("example.com", ["example.com", pattern])


def test_only_public_addresses_are_not_private():
    private = """127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 192.0.0.8 224.0.0.1
        255.255.255.255 ::1 :: [::1] fe80::1%eth0 fd00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1
        64:ff9b::10.0.0.1 2002:a00:1:: 2130706433 127.1 localhost"""
    public = "93.184.215.14 172.32.0.1 2606:2800::1 ::ffff:93.184.215.14 64:ff9b::93.184.215.14"

    assert [address for address in private.split() if not is_private(address)] == []
    assert [address for address in public.split() if is_private(address)] == []
