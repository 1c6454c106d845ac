"""A real window on a virtual screen. The plan runs in a process of its own, since pynput binds to one display."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

from langur import Langur, Secret
from langur.connectors import Desktop
from langur.errors import RunFailed

WINDOW = """
import json, tkinter
root = tkinter.Tk()
root.geometry("800x600+0+0")
root.configure(background="blue")
entry = tkinter.Entry(root)
entry.place(x=400, y=400, width=200, height=40)
entry.bind("<Button-1>", lambda event: entry.focus_force())
seen = []
for name in ("Button-1", "ButtonRelease-1", "Button-5"):
    root.bind(f"<{name}>", lambda event, name=name: seen.append([name, event.x_root, event.y_root]))
root.bind("<Control-s>", lambda event: print(json.dumps([entry.get(), seen]), flush=True))
root.wait_visibility()
root.update()
print("ready", flush=True)
root.mainloop()
"""
AGENT = """
import io, json, sys
from PIL import Image
from langur import Langur
from langur.connectors import Desktop
from langur.connectors.images import Downsample
plan = '''first, again = desktop.screenshot(), desktop.screenshot(if_changed=True)
optional(desktop.click(400, 10))
optional(desktop.hotkey("ctrl+entr"))
desktop.drag(10, 20, 100, 50)
desktop.scroll(30, 40, 1)
desktop.click(250, 210)
desktop.type("Hello, World!")
desktop.hotkey("Ctrl+S")
return first, again, desktop.screenshot(if_changed=True) is not None'''
agent = Langur(plan=plan).use(Desktop(allow_input=True, filters=[Downsample(longest=400)]))
first, again, changed = agent.run().value
image = Image.open(io.BytesIO(first))
errors = [step.error for step in agent.graph.steps() if step.error]
print(json.dumps([image.size, image.getpixel((5, 5)), again, changed, errors]))
"""
SECRET_AGENT = """
import io, json, sys
from PIL import Image
from langur import Langur, Secret
from langur.connectors import Desktop
plan = '''desktop.click(500, 420)
desktop.type(inputs.pin)
ask("Go on?")
shot = desktop.screenshot()
desktop.hotkey("ctrl+s")
return shot'''
pin = Secret("PIN", "made-up-pin", to="desktop")
desktop = lambda: Desktop(allow_input=True, type_secrets=True)
agent = Langur(plan=plan, inputs={"pin": pin}).use(desktop())
(request,) = agent.run().requests
agent.save(sys.argv[1])
agent = Langur.load(sys.argv[1], use=[pin, desktop()]).answer(request.id, "yes")
image = Image.open(io.BytesIO(agent.run().value))
print(json.dumps([image.crop((404, 414, 460, 427)).getcolors(), image.getpixel((590, 420)), image.getpixel((5, 5))]))
"""


@contextmanager
def started(*command, **options):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process.stdout
        finally:
            process.terminate()


@pytest.fixture
def drive(needs):
    """Run a program beside the window. Give the JSON that each of them prints."""
    needs("Xvfb")

    def drive(*program):
        with started("Xvfb", "-displayfd", "1", "-screen", "0", "800x600x24", "-nolisten", "tcp") as screen:
            env = os.environ | {"DISPLAY": f":{screen.readline().strip()}"}
            with started(sys.executable, "-c", WINDOW, env=env) as window:
                assert window.readline() == "ready\n"
                ended = subprocess.run([sys.executable, "-c", *program], env=env, capture_output=True, text=True)
                assert ended.returncode == 0, ended.stderr
                return json.loads(ended.stdout), json.loads(window.readline())

    return drive


def test_a_plan_drives_a_real_window_by_the_pixels_of_a_smaller_image(drive):
    (*looks, (outside, misspelt)), (typed, seen) = drive(AGENT)

    assert looks == [[400, 300], [0, 0, 255], None, True]
    assert "outside the screenshot" in outside
    assert "Did you mean 'enter'" in misspelt
    assert typed == "Hello, World!"
    assert seen[:4] == [
        ["Button-1", 21, 41],
        ["ButtonRelease-1", 201, 101],
        ["Button-5", 61, 81],
        ["Button-1", 501, 421],
    ]


def test_a_secret_that_a_field_shows_is_black_in_screenshots_also_after_a_restart(drive, tmp_path):
    (in_text, in_field, outside), (typed, _) = drive(SECRET_AGENT, tmp_path / "run.json")

    assert typed == "made-up-pin"
    assert [colour for _, colour in in_text] == [[0, 0, 0]]
    assert (in_field, outside) == ([255, 255, 255], [0, 0, 255])


def test_a_secret_that_is_given_as_keys_is_not_quoted():
    agent = Langur(plan="desktop.hotkey(inputs.pin)", inputs={"pin": Secret("PIN", "Made up+Pin", to="desktop")})
    with pytest.raises(RunFailed, match="keys hold a secret"):
        agent.use(Desktop(allow_input=True)).run()


@pytest.mark.parametrize("call", ["click(1, 1)", "drag(1, 1, 2, 2)", "scroll(1, 1, 1)", 'type("a")', 'hotkey("a")'])
def test_input_waits_for_approval(call, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)

    (request,) = Langur(plan=f"desktop.{call}").use(Desktop()).run().requests

    assert (request.kind, request.action) == ("approval", f"desktop.{call.partition('(')[0]}")


@pytest.mark.parametrize(("allowed", "cause"), [(False, "type_secrets=True"), (True, "cannot be reached")])
@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a screen")
def test_a_secret_is_typed_only_where_the_user_says_that_it_stays_hidden(monkeypatch, allowed, cause):
    monkeypatch.delenv("DISPLAY", raising=False)
    agent = Langur(plan="desktop.type(inputs.pin)", inputs={"pin": Secret("PIN", "made-up-pin", to="desktop")})
    with pytest.raises(RunFailed, match=cause):
        agent.use(Desktop(allow_input=True, type_secrets=allowed)).run()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a screen")
def test_a_missing_screen_is_named(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    with pytest.raises(RunFailed, match="DISPLAY"):
        Langur(plan="desktop.screenshot()").use(Desktop()).run()
