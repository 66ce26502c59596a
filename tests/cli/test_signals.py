import signal
import weakref

import avsal
from avsal.cli import main


def test_ctrl_c_that_falls_in_a_finaliser_still_ends_the_run(drum_video, tmp_path, monkeypatch, capsys):
    save = avsal.Saliency.save

    def save_after_a_dropped_interrupt(*arguments, **options):
        weakref.finalize(set(), signal.raise_signal, signal.SIGINT)
        return save(*arguments, **options)

    line = ["predict", str(drum_video), "-m", "center", "-o", str(tmp_path / "maps.h5")]
    with monkeypatch.context() as patch:
        patch.setattr(avsal.Saliency, "save", save_after_a_dropped_interrupt)
        assert (main(line), capsys.readouterr().err, list(tmp_path.iterdir())) == (130, "avsal: interrupted\n", [])
    assert main(line) == 0
