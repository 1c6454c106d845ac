from importlib import import_module

import pytest


@pytest.mark.parametrize("package", ["langur", "langur.guard", "langur.connectors"])
def test_every_public_name_loads(package):
    module = import_module(package)
    assert module.__all__
    assert [name for name in module.__all__ if not hasattr(module, name)] == []
