import threading
import time

import pytest
from model_server import ModelServer

from langur import Langur


@pytest.mark.parametrize(("characters", "first_goes_alone"), [(10, False), (5000, True)])
def test_the_first_item_goes_alone_only_where_that_fills_a_cache(characters, first_goes_alone):
    together = threading.Barrier(3 if first_goes_alone else 4, timeout=20)
    company = []

    def reply(request):
        if first_goes_alone and request is server.requests[0]:
            time.sleep(0.3)
            company.append(len(server.requests) - 1)
        else:
            together.wait()
        return "fine"

    with ModelServer(reply) as server:
        plan = f"return [think('Judge', 'x' * {characters}, item) for item in range(4)]"
        assert Langur(plan=plan, llm_config=server.config()).run().value == ["fine"] * 4
    assert company == [0] * first_goes_alone
