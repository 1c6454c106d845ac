"""Every request here goes to a server of this file's own, on loopback."""

import gzip
import io
import ssl
import tracemalloc
from decimal import Decimal
from urllib.parse import parse_qs

import pypdf
import pytest
import trustme
from connectors.web_servers import HANG_UP, STALL, page, to
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from langur import Langur, Secret
from langur.connectors import Web
from langur.errors import LangurError, PlanError, RunFailed


def agent_for(call, **settings):
    return Langur(plan=f"return web.{call}").use(Web(**{"allow_private": True} | settings))


def run(call, **settings):
    return agent_for(call, **settings).run().value


def test_a_page_is_markdown_with_links_made_absolute_from_where_it_ended_up(serve):
    html = b"""<style>p {}</style><script>track()</script><form><h1>Figs &amp; dates</h1>
        <a href="../b?x=1&amp;y=2">More</a> <img alt="logo" src="data:image/png;base64,AAAA">
        <table><tr><th>Fruit<th>Price<tr><td>fig_tree<td>3</table></form>"""
    site = serve({"/": to("/shop/fruit/a"), "/shop/fruit/a": page(html)})

    text = run(f"fetch({site.url!r})")

    assert text.startswith("# Figs & dates")
    assert f"[More]({site.url}/shop/b?x=1&y=2)" in text
    assert "| fig_tree | 3 |" in text
    assert not any(noise in text for noise in ("track", "p {}", "AAAA"))


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("text/html", "<p>Café “ouvert”</p>".encode()),
        ("text/html; charset=ISO-8859-1", "<p>Café “ouvert”</p>".encode("cp1252")),
        ("text/html", '<meta charset="windows-1252"><p>Café “ouvert”</p>'.encode("cp1252")),
        ("text/html; charset=latin-1", "<p>Café “ouvert”</p>".encode("utf-8-sig")),
        ("text/plain; charset=nonsense", "Café “ouvert”".encode("utf-16")),
    ],
)
def test_a_page_is_read_in_its_own_encoding(serve, kind, content):
    assert run(f"fetch({serve({'/': page(content, kind)}).url!r})") == "Café “ouvert”"


def test_raised_and_lowered_text_is_kept_apart(serve):
    site = serve({"/": page(b"<p>$24<sup>95</sup> for 10<sup>3</sup> l of H<sub>2</sub>O</p>")})

    assert run(f"fetch({site.url!r})") == "$24^95^ for 10^3^ l of H~2~O"


def test_text_nested_too_deep_to_read_is_marked_as_cut(serve):
    site = serve({"/deep": page(b"<div>" * 200 + b"fig"), "/deeper": page(b"<div>" * 5000 + b"fig")})

    assert run(f"fetch('{site.url}/deep')") == "fig"
    assert "[not read: " in run(f"fetch('{site.url}/deeper')")


@pytest.mark.parametrize(
    ("name", "reply", "cause"),
    [
        ("fetch", page(b"\x89PNG\r\n\x1a\n" + bytes(100), "image/png"), r"\(image/png\) is a binary file"),
        ("fetch", (404, {}, b"no such fig"), "answered 404. no such fig"),
        ("fetch", page(b"<base href='/%s/'>" % (b"a" * 20_000) + b"<a href=b>c</a>" * 6000), "links of .* would take"),
        ("fetch", to("/"), "after 10 redirects"),
        ("fetch", to("ftp://127.0.0.1/"), "not a full http"),
        ("fetch", (200, {"content-encoding": "gzip"}, b"plain"), "broke off"),
        ("get_json", page(b"<h1>Log in</h1>"), "did not answer with JSON: <h1>Log in"),
    ],
)
def test_a_failed_read_names_its_cause(serve, name, reply, cause):
    with pytest.raises(RunFailed, match=cause):
        run(f"{name}({serve({'/': reply}).url!r})")


def test_a_reply_is_limited_by_its_size_after_decompression(serve):
    site = serve({"/small": page(b"fig"), "/": (200, {"content-encoding": "gzip"}, gzip.compress(bytes(50_000_000)))})
    run(f"fetch('{site.url}/small')")
    tracemalloc.start()
    try:
        with pytest.raises(RunFailed, match="more than 100,000 bytes"):
            run(f"fetch({site.url!r})", max_bytes=100_000)
        assert tracemalloc.get_traced_memory()[1] < 15_000_000
    finally:
        tracemalloc.stop()


def test_a_reply_that_trickles_for_ever_times_out(serve):
    with pytest.raises(RunFailed, match="in time"):
        run(f"fetch({serve({'/': STALL}).url!r})", timeout=0.2)


@pytest.mark.parametrize("call", ["fetch", "get_json", "send_json"])
@pytest.mark.parametrize("host", ["127.0.0.1", "inside.test"])
def test_a_private_address_is_refused_by_default(serve, lookups, call, host):
    site = serve({})

    with pytest.raises(RunFailed, match="private address"):
        Langur(plan=f"web.{call}('http://{host}:{site.server_port}')").use(Web()).run()

    assert site.seen == []


@pytest.mark.parametrize(("setting", "cause"), [("allow_private", "private address"), ("allow_hosts", "not among")])
def test_a_redirect_is_checked_like_the_first_url(serve, setting, cause):
    other = serve({})
    site = serve({"/": to(other.url)})

    with pytest.raises(RunFailed, match=f"{other.host} is .*{cause}"):
        run(f"fetch({site.url!r})", **{setting: [site.host]})

    assert (len(site.seen), other.seen) == (1, [])


def test_a_name_is_looked_up_once_and_its_certificate_is_still_checked(serve, lookups, monkeypatch, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("shop.test").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    site = serve({"/": page(b"fig")}, tls)

    assert run(f"fetch('https://shop.test:{site.server_port}')") == "fig"
    assert lookups.count("shop.test") == 1
    assert site.seen[0].headers["host"] == f"shop.test:{site.server_port}"
    with pytest.raises(RunFailed, match=r"cannot be reached.*certificate"):
        run(f"send_json('https://other.test:{site.server_port}')")


def test_credentials_and_headers_stay_with_their_site(serve):
    site, other = serve({"/v1/a": to("/v1/b"), "/v1/c": page(1), "/v10": page(1)}), serve({})
    site.routes["/v1/b"], other.routes["/"] = to(other.url), to(f"{site.url}/v1/c")
    apis = [{"url": f"{site.url}/v1", "token": Secret("SHOP", "shop-token-1"), "headers": {"X-Team": "oak"}}]

    run(f"get_json('{site.url}/v1/a', headers={{'X-Mine': 'fig'}})", apis=apis)
    run(f"get_json({other.url!r})", apis=apis)
    run(f"get_json('{site.url}/v10')", apis=apis)

    sent = [[one.headers[name] for name in ("authorization", "x-team", "x-mine")] for one in site.seen + other.seen]
    assert sent == [["Bearer shop-token-1", "oak", "fig"]] * 2 + [[None] * 3] * 5


def test_values_stay_values_in_a_query_or_header(serve):
    site = serve({"/": page({"a": 1})})

    assert run(f"get_json('{site.url}?sig=a%20b', {{'q': 'x&y=#z', 'n': [1, 2], 'on': True}})") == {"a": 1}
    assert site.seen[0].url.query == "sig=a%20b&q=x%26y%3D%23z&n=1&n=2&on=true"
    for headers in ({"X-A": "1\r\nX-B: 2"}, {"Host": "other.test"}):
        with pytest.raises(RunFailed, match="The header"):
            run(f"get_json({site.url!r}, headers={headers})")
    assert len(site.seen) == 1


def test_a_write_whose_answer_is_lost_is_in_doubt_and_is_retried_under_the_same_key(serve):
    site = serve({"/": HANG_UP})
    agent = agent_for(f"send_json({site.url!r}, {{'figs': 2}}, method='PUT')")

    (request,) = agent.run().requests
    assert (request.kind, len(site.seen)) == ("in_doubt", 1)
    site.routes["/"] = 201, {"location": "/orders/7"}, {"id": 7}
    agent.answer(request.id, "retry")

    assert agent.run().value == {"status": 201, "body": {"id": 7}, "location": f"{site.url}/orders/7"}
    agent.fresh().run()
    first, again, next_run = (one.headers["idempotency-key"] for one in site.seen)
    assert first == again != next_run
    assert (site.seen[1].method, site.seen[1].body) == ("PUT", {"figs": 2})


@pytest.mark.parametrize("reply", [STALL, (504, {}, b""), to("/login")])
def test_a_write_with_no_clear_answer_is_in_doubt(serve, reply):
    result = agent_for(f"send_json({serve({'/': reply}).url!r})", timeout=1).run()

    assert [request.kind for request in result.requests] == ["in_doubt"]


def test_a_write_follows_a_redirect_only_within_its_site(serve):
    other = serve({})
    site = serve({"/old": to("/new", 308), "/new": page(b"Thanks"), "/away": to(other.url, 307), "/no": (422, {}, b"")})

    assert run(f"send_json('{site.url}/old', [1])")["body"] == "Thanks"
    assert site.seen[1].body == [1]
    for path, cause in {"away": "never passed on", "no": "answered 422"}.items():
        with pytest.raises(RunFailed, match=cause):
            run(f"send_json('{site.url}/{path}', [1])")
    assert other.seen == []


def test_a_delete_may_be_answered_with_nothing(serve):
    site = serve({"/": (204, {}, b"")})
    agent = agent_for(f"delete({site.url!r})")
    for request in agent.run().requests:
        agent.answer(request.id, True)

    assert agent.run().value == {"status": 204, "body": None, "location": None}
    assert [one.method for one in site.seen] == ["DELETE"]


def test_a_pdf_is_read_as_text(serve):
    writer, file = pypdf.PdfWriter(), io.BytesIO()
    sheet = writer.add_blank_page(200, 200)
    font = DictionaryObject({NameObject("/BaseFont"): NameObject("/Helvetica")})
    fonts = DictionaryObject({NameObject("/F"): font})
    sheet[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
    sheet.replace_contents(drawing := ContentStream(None, writer))
    drawing.set_data(b"BT /F 12 Tf (Fig prices) Tj ET")
    writer.write(file)

    assert run(f"fetch({serve({'/': page(file.getvalue(), 'application/pdf')}).url!r})") == "Fig prices"


def test_tavily_is_asked_with_a_key_that_no_error_shows(serve):
    def search(request):
        if request.headers["authorization"] != "Bearer tvly-right":
            return 401, {}, {"detail": {"error": f"Invalid API key: {request.headers['authorization']}"}}
        found = {"title": "Figs", "url": "https://figs.test/", "content": "All about figs", "score": 0.9}
        return page({"query": request.body["query"], "results": [found], "response_time": 0.1})

    site = serve({"/search": search})

    found = run("search('figs', 3)", tavily_key="tvly-right", tavily_url=site.url, allow_private=False)

    assert found == [{"title": "Figs", "url": "https://figs.test/", "snippet": "All about figs"}]
    assert (site.seen[0].method, site.seen[0].body) == ("POST", {"query": "figs", "max_results": 3})
    with pytest.raises(RunFailed, match="Invalid API key") as refusal:
        run("search('figs')", tavily_key="tvly-wrong", tavily_url=site.url)
    assert "tvly-wrong" not in str(refusal.value)


def test_searxng_is_asked_for_json_and_an_outage_is_not_an_empty_result(serve):
    results = [{"url": f"https://figs.test/{number}", "title": "Figs", "engine": "wikipedia"} for number in range(9)]
    site = serve({"/searx/search": page({"results": results, "unresponsive_engines": []})})
    settings = {"searxng_url": f"{site.url}/searx/", "allow_private": False}

    assert len(run("search('figs & dates', limit=2)", **settings)) == 2
    assert parse_qs(site.seen[0].url.query) == {"q": ["figs & dates"], "format": ["json"]}
    outage = page({"results": [], "unresponsive_engines": [["brave", "timeout"]]})
    for site.routes["/searx/search"], cause in [(outage, "brave"), ((403, {}, b""), "search.formats")]:
        with pytest.raises(RunFailed, match=cause):
            run("search('figs')", **settings)
    with pytest.raises(RunFailed, match="private address"):
        run(f"fetch({site.url!r})", **settings)


def test_search_is_offered_only_with_a_service():
    with pytest.raises(PlanError, match="search"):
        run("search('figs')")


def test_every_result_is_untrusted_and_only_listed_hosts_are_vouched_for():
    assert {one.name: (one.effect, one.untrusted, one.destructive) for one in Web().actions()} == {
        **dict.fromkeys(["fetch", "get_json", "get_page", "search"], ("read", True, False)),
        "send_json": ("write", True, False),
        "delete": ("write", True, True),
    }
    assert not Web().allows_host("a.figs.test")
    assert Web(allow_hosts=["*.figs.test"]).allows_host("a.figs.test")
    with pytest.raises(LangurError, match="is not a host"):
        Web(allow_hosts=["https://figs.test"])


def test_a_saved_agent_holds_the_names_of_credentials_and_runs_again(serve, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "shop-key-2")
    site, key = serve({"/": page([1])}), Secret("SHOP_KEY")
    for name, credential in {"plain": "shop-key-3", "named": key}.items():
        apis = [{"url": site.url, "token": credential, "headers": {"X-Shop": credential}}]
        agent_for(f"get_json({site.url!r})", apis=apis, tavily_key=credential).save(tmp_path / name)
        assert "shop-key" not in (tmp_path / name).read_text()

    assert Langur.load(tmp_path / "named").run().value == [1]
    assert site.seen[0].headers["x-shop"] == "shop-key-2"


def test_a_key_written_out_in_a_header_is_redacted_when_the_server_quotes_it(serve):
    site = serve({"/": lambda request: (401, {}, f"Bad key {request.headers['x-api-key']}")})

    with pytest.raises(RunFailed, match=r"Bad key \[secret headers\]"):
        run(f"fetch({site.url!r})", apis=[{"url": site.url, "headers": {"X-API-Key": "a-key-in-plain-text"}}])


def test_decimals_and_dates_are_sent_as_exact_text(serve):
    site = serve({"/": page(1)})
    values = "{'price': Decimal('19.90'), 'day': date(2027, 1, 31)}"

    run(f"send_json({site.url!r}, {values}), web.get_json({site.url!r}, {values})")

    assert site.seen[0].body == {"price": "19.90", "day": "2027-01-31"}
    assert site.seen[1].url.query == "price=19.90&day=2027-01-31"


def test_no_digit_of_a_number_is_lost_in_either_direction(serve):
    site = serve({"/": page(b"[12345678901234567.89, 19.99]")})
    values = "{'n': [Decimal('12345678901234567.89'), Decimal('7'), Decimal('1E+2')]}"

    _, got = run(f"send_json({site.url!r}, {values}), web.get_json({site.url!r}, {values})")

    assert site.seen[0].body == {"n": ["12345678901234567.89", "7", "100"]}
    assert site.seen[1].url.query == "n=12345678901234567.89&n=7&n=100"
    assert got == [Decimal("12345678901234567.89"), 19.99]


@pytest.mark.parametrize(
    "link",
    [
        '</a>; rel=prev, </b?f=1,2;3>; rel="next"',
        '</b?f=1,2;3>; title="n=2; rel=prev, <c>"; rel=next,</a>;rel=last',
        "</b?f=1,2;3>; crossorigin; rel = next",
    ],
)
def test_the_next_page_is_found_whatever_else_its_link_holds(serve, link):
    site = serve({"/": (200, {"link": link}, [])})

    assert run(f"get_page({site.url!r}).next") == f"{site.url}/b?f=1,2;3"
