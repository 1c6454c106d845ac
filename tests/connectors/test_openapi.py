"""`OpenAPI` against a live FastAPI app on loopback."""

import socket
import threading
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal

import pytest
import uvicorn
from connectors.openapi_specs import TOKEN, run
from fastapi import Depends, FastAPI, Form, Header, HTTPException, Query, UploadFile
from fastapi.responses import PlainTextResponse, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, Field

from langur import Langur, Secret
from langur.catalog import Catalog
from langur.connectors import OpenAPI
from langur.errors import LangurError, PlanError, RunFailed


class Order(BaseModel):
    item: str
    price: Decimal
    due: date | None = None
    count: int = Field(default=1, gt=0)
    parts: list["Order"] = []


def signed_in(credentials: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]):
    if credentials.credentials != TOKEN:
        raise HTTPException(401, f"Unknown token {credentials.credentials}")


app, orders = FastAPI(dependencies=[Depends(signed_in)]), {}


@app.post("/orders", operation_id="createOrder", status_code=201)
def create_order(order: Order) -> int:
    orders[len(orders) + 1] = order
    return len(orders)


@app.get("/orders/{number}", operation_id="get-order", tags=["orders"])
def get_order(number: int) -> Order:
    """One order, with its parts."""
    if number not in orders:
        raise HTTPException(404, "No such order")
    return orders[number]


@app.delete("/orders/{number}", status_code=204)
def cancel(number: int) -> None:
    del orders[number]


@app.get("/search", operation_id="search")
def search(
    x_team: Annotated[str, Header()], tag: Annotated[list[str], Query()], state: Literal["open", "shut"] = "open"
) -> dict[str, object]:
    return {"team": x_team, "tags": tag, "state": state}


@app.post("/files", operation_id="upload", response_class=PlainTextResponse)
async def upload(file: UploadFile, note: Annotated[str, Form()]) -> str:
    return f"{note}: {file.filename} {list(await file.read())}"


@app.get("/logo", operation_id="logo", response_class=Response, responses={200: {"content": {"image/png": {}}}})
def logo():
    return Response(b"\x89PNG\0", media_type="image/png")


@pytest.fixture(scope="module")
def address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", ws="none"))
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.fixture
def shop(address):
    orders.clear()
    return OpenAPI(spec=f"{address}/openapi.json", name="shop", token=Secret("SHOP_TOKEN", TOKEN))


def test_a_live_apps_operations_take_and_give_their_own_types(shop):
    plan = """part, price = {"item": "lid", "price": 2}, Decimal("1234567890123456.78")
number = shop.createOrder({"item": "jar", "price": price, "due": date(2027, 3, 1), "parts": [part]})
return shop.get_order(number), shop.search(["a&b", "c d"], x_team="oak", state=None)"""

    order, found = run(plan, shop)

    assert (orders[1].price, orders[1].due) == (Decimal("1234567890123456.78"), date(2027, 3, 1))
    assert (order["price"], order["parts"][0]["item"]) == ("1234567890123456.78", "lid")
    assert found == {"team": "oak", "tags": ["a&b", "c d"], "state": "open"}


def test_files_go_up_with_their_names_and_come_down_as_bytes(shop):
    plan = 'return shop.upload({"file": {"name": "logo.png", "content": shop.logo()}, "note": "New"}), shop.logo()'

    assert run(plan, shop) == ["New: logo.png [137, 80, 78, 71, 0]", b"\x89PNG\0"]


def test_the_method_gives_the_effect_and_a_delete_waits_for_approval(shop):
    orders[1] = Order(item="jar", price=3)
    agent = Langur(plan="return shop.cancel_orders__number__delete(1)").use(shop)

    (request,) = agent.run().requests
    assert (request.kind, list(orders)) == ("approval", [1])
    assert (agent.answer(request.id, True).run().value, orders) == (None, {})
    actions = {one.name: one for one in shop.actions()}
    assert {name for name, one in actions.items() if one.effect == "read"} == {"get-order", "search", "logo"}
    assert all(one.untrusted and not one.idempotent for one in actions.values())
    assert "shop.get_order(number: int) -> " in (stubs := Catalog.of([shop]).stubs(""))
    assert '{"item": str, "price": str' in stubs


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("get_order('one')", "not of type 'integer'"),
        ("search(['a'])", "needs the argument 'x_team'"),
        ("search(['a'], 'oak', state='closed')", "not one of"),
        ("createOrder({'item': 'jar', 'price': 1, 'cuont': 2})", "'cuont' was unexpected"),
        ("createOrder({'item': 'a', 'price': 1, 'parts': [{'item': 'b', 'price': 1, 'cuont': 2}]})", "'cuont' was"),
        ("createOrder({'item': 'jar', 'price': 1, 'count': 0})", "minimum of 0"),
    ],
)
def test_a_call_that_breaks_the_spec_is_refused_before_the_run(shop, call, cause):
    with pytest.raises(PlanError, match=cause):
        run(f"shop.createOrder({{'item': 'lid', 'price': 1}})\nshop.{call}", shop)
    assert orders == {}


def test_an_error_quotes_the_reply_but_not_the_token(shop, address):
    with pytest.raises(RunFailed, match=r"/orders/7 answered 404.*No such order"):
        run("shop.get_order(7)", shop)
    with pytest.raises(RunFailed, match=r"Unknown token \[secret"):
        run("api.get_order(7)", OpenAPI(f"{address}/openapi.json", token="wrong-token-1"))


def test_tags_switch_operations_off_and_marks_correct_them(shop):
    run("return 1", shop.disable("all").enable("orders", "upload").mark("upload", effect="read"))

    assert {one.name: one.effect for one in shop.actions() if shop.offers(one)} == {
        "get-order": "read",
        "upload": "read",
    }
    with pytest.raises(LangurError, match="Did you mean 'orders'"):
        shop.enable("order")
