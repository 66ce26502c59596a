"""avsal sends nothing, and leaves nothing in the user's home."""

import os
import subprocess
import sys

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
