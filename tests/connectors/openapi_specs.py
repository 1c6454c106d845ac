"""Small OpenAPI documents for tests."""

from langur import Langur

TOKEN = "shop-token-1"


def run(plan, connector):
    return Langur(plan=plan).use(connector).run().value


def spec(url, operation, method="get", path="/x", **more):
    paths = {path: {method: {"operationId": "call", **operation}}}
    return {"openapi": "3.0.3", "servers": [{"url": url}], "paths": paths, **more}


def json_body(schema, kind="application/json", **more):
    return {"requestBody": {"required": True, "content": {kind: {"schema": schema, **more}}}}
