"""A small site to practise on: a login, a paged table and a validated form. Element ids change on every load."""

import re
import secrets
import threading
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self
from urllib.parse import parse_qsl, urlsplit

USER, PASSWORD = "clerk", "practice-password"
COUNTRIES = ["Chile", "Ghana", "Japan", "Norway"]
COLUMNS = ["Company", "Email", "Country", "Credit limit", "Preferred"]
PAGE_SIZE = 20


class Site(ThreadingHTTPServer):
    """Serves on a free loopback port inside a `with` block."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}/"
        self.sessions: set[str] = set()
        self.save_button = "Save"
        self.suppliers = [[f"Old Firm {n}", f"old{n}@example.com", "Chile", "100", "no"] for n in range(25)]

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


def field(label: str, name: str, attributes: str = "", value: str = "") -> str:
    key = secrets.token_hex(4)
    return (
        f'<p><label for="{key}">{label}</label> <input id="{key}" name="{name}" value="{escape(value)}" {attributes}>'
    )


def form(fields: str, button: str, error: str) -> str:
    alert = f'<p role="alert">{escape(error)}</p>' if error else ""
    return f'{alert}<form method="post">{fields}<p><button id="{secrets.token_hex(4)}">{button}</button></form>'


class Handler(BaseHTTPRequestHandler):
    server: Site

    def do_GET(self) -> None:
        address = urlsplit(self.path)
        if address.path == "/login":
            self.login()
        elif not self.logged_in():
            self.redirect("/login")
        elif address.path == "/new":
            self.new_supplier({})
        else:
            self.listing(int(dict(parse_qsl(address.query)).get("page", 1)))

    def do_POST(self) -> None:
        sent = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if self.path == "/login" and (sent.get("user"), sent.get("password")) == (USER, PASSWORD):
            self.server.sessions.add(cookie := f"session={secrets.token_hex()}")
            self.redirect("/", cookie)
        elif self.path == "/login":
            self.login("Wrong user name or password.")
        elif not self.logged_in():
            self.redirect("/login")
        elif not re.fullmatch(r"\S+@\S+\.\w+", sent.get("email", "")):
            self.new_supplier(sent, "That is not an email address.")
        elif any(sent["email"] == supplier[1] for supplier in self.server.suppliers):
            self.new_supplier(sent, "A supplier with that email exists.")
        else:
            row = [sent.get(name, "") for name in ("company", "email", "country", "limit")]
            self.server.suppliers.append([*row, "yes" if "preferred" in sent else "no"])
            self.redirect("/")

    def logged_in(self) -> bool:
        return not self.server.sessions.isdisjoint(self.headers.get("Cookie", "").split("; "))

    def login(self, error: str = "") -> None:
        fields = field("User name", "user", "required") + field("Password", "password", 'type="password" required')
        self.page("Sign in", form(fields, "Sign in", error))

    def listing(self, page: int) -> None:
        every = self.server.suppliers
        rows = every[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
        head = "".join(f"<th>{name}" for name in COLUMNS)
        body = "".join("<tr>" + "".join(f"<td>{escape(cell)}" for cell in row) for row in rows)
        more = f'<a href="/?page={page + 1}">Next</a>' if page * PAGE_SIZE < len(every) else ""
        table = f"<table><thead><tr>{head}<tbody>{body}</table>"
        self.page("Suppliers", f'<a href="/new">New supplier</a><p>{len(every)} in all, page {page}</p>{table}{more}')

    def new_supplier(self, sent: dict[str, str], error: str = "") -> None:
        options = "".join(f"<option>{country}" for country in COUNTRIES)
        fields = (
            field("Company", "company", 'required maxlength="60"', sent.get("company", ""))
            + field("Email", "email", 'type="email" required', sent.get("email", ""))
            + f'<p><label>Country <select name="country">{options}</select></label>'
            + field("Credit limit", "limit", 'type="number" min="0" required', sent.get("limit", ""))
            + field("Preferred", "preferred", 'type="checkbox"', "on")
        )
        self.page("New supplier", form(fields, self.server.save_button, error))

    def page(self, title: str, body: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        head = f'<!doctype html><title>{title}</title><link rel="icon" href="data:,">'
        self.wfile.write(f'{head}<nav><a href="/">Suppliers</a></nav><h1>{title}</h1>{body}'.encode())

    def redirect(self, path: str, cookie: str | None = None) -> None:
        self.send_response(303)
        self.send_header("Location", path)
        if cookie:
            self.send_header("Set-Cookie", f"{cookie}; HttpOnly")
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass
