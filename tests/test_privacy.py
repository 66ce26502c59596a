"""avsal sends nothing, and leaves nothing in the user's home."""

import os
import subprocess
import sys

import onnxruntime

from avsal.core.sessions import session

WATCHED = """
import sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        raise SystemExit(f"{event} {arguments}")

sys.addaudithook(refuse)
import avsal

avsal.predict(sys.argv[1]).save("maps.h5")
assert "onnxruntime" in sys.modules
"""


def test_a_run_opens_no_connection_and_writes_no_device_id(tmp_path, drum_video):
    home = tmp_path / "home"
    home.mkdir()
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_", "CI"))}
    environment |= {"HOME": str(home), "USERPROFILE": str(home)}
    subprocess.run([sys.executable, "-c", WATCHED, drum_video], env=environment, cwd=tmp_path, check=True)
    assert [path for path in home.rglob("*") if "onnxruntime" in str(path).lower()] == []


def test_telemetry_is_turned_off_in_a_runtime_that_has_loaded_already(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(onnxruntime, "disable_telemetry_events", lambda: calls.append("off"))
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *_, **__: calls.append("load"))
    (tmp_path / "network.onnx").write_text("never read")
    session(tmp_path / "network.onnx")
    assert calls == ["off", "load"]
