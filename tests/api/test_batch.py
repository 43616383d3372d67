import os
import signal
import time
from pathlib import Path

import pytest

from focusrange import InputError, load_result, process_many
from focusrange.api.jobs.tasks import unique_names
from focusrange.cli import run
from tests.io.samples import save_frames, two_plane_frames

FRAMES = two_plane_frames(5, (64, 64))


def statuses(*arguments, **options):
    return [outcome.status for outcome in process_many(*arguments, **options)]


def test_names_are_as_long_as_they_need_to_be(tmp_path):
    files = ["one.tif", "two.tif", "two.mp4"]
    for name in files:
        (tmp_path / name).touch()
    folders = ["a/frames", "x/b/frames", "y/b/Frames", "c/v1.2"]
    names = unique_names([tmp_path / name for name in (*folders, *files)])
    assert names == [*map(Path, [*folders[:3], "v1.2", "one", "two.tif", "two.mp4"])]


def test_a_batch_goes_on_past_a_bad_stack(tmp_path, capsys):
    bad, good = save_frames(tmp_path / "bad", FRAMES[:1]), save_frames(tmp_path / "good", FRAMES)
    assert run(["process", str(bad), str(good), "-o", str(tmp_path / "out")]) == 2
    printed = capsys.readouterr()
    assert [line.split()[1] for line in printed.out.splitlines()] == ["Status", "refused", "done"]
    assert "too few" in printed.err
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["good"]


def test_only_what_has_changed_is_done_again(tmp_path):
    stacks, out = [save_frames(tmp_path / name, FRAMES) for name in "ab"], tmp_path / "out"
    (distances := tmp_path / "mm.txt").write_text("100\n110\n120\n130\n140")
    assert statuses(stacks, out, distances=distances) == ["done", "done"]
    save_frames(stacks[0], FRAMES[::-1])
    assert statuses(stacks, out, distances=distances) == ["done", "skipped"]
    (out / "b/depth.tif").unlink()
    assert statuses(stacks, out, distances=distances) == ["skipped", "done"]
    distances.write_text("100\n110\n120\n130\n150")
    assert statuses(stacks[:1], out, distances=distances) == ["done"]
    assert statuses(stacks[:1], out, distances=distances, align=False) == ["done"]


def test_a_scheduler_needs_an_address(tmp_path):
    pytest.importorskip("distributed")
    with pytest.raises(InputError, match="no address"):
        process_many([tmp_path], tmp_path, scheduler="127.0.0.1")


def test_a_cluster_finishes_after_a_worker_is_killed_midway(tmp_path):
    distributed = pytest.importorskip("distributed")
    stacks = [save_frames(tmp_path / name, FRAMES) for name in "abc"]
    victim = tmp_path / "victim"

    def die_while_writing_once():
        from focusrange.io.results import store

        write_table = store.write_table

        def die_or_write(*arguments, **options):
            if not victim.exists():
                victim.touch()
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
            write_table(*arguments, **options)

        store.write_table = die_or_write

    with (
        distributed.LocalCluster(
            host="127.0.0.1",
            n_workers=1,
            threads_per_worker=1,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path / "dask",
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        client.run(die_while_writing_once)
        found = statuses(
            [*stacks, tmp_path / "none"], tmp_path / "out", scheduler=client.scheduler.address
        )
    assert victim.exists()
    assert found == ["done", "done", "done", "refused"]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a", "b", "c"]
    assert all(load_result(tmp_path / "out" / name).objects for name in "abc")


def test_a_batch_ends_when_its_last_worker_has_died(tmp_path, monkeypatch, caplog):
    distributed = pytest.importorskip("distributed")
    from focusrange.api.jobs import cluster as on_cluster

    with distributed.LocalCluster(
        host="127.0.0.1",
        protocol="tcp",
        processes=False,
        n_workers=1,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path / "dask",
    ) as cluster:
        connect = on_cluster._connect

        def connect_and_lose_the_worker(address):
            client = connect(address)
            cluster.scale(0)
            while client.nthreads():
                time.sleep(0.01)
            monkeypatch.setattr(on_cluster, "WORKER_TIMEOUT_S", 0.3)
            return client

        monkeypatch.setattr(on_cluster, "_connect", connect_and_lose_the_worker)
        (outcome,) = process_many([tmp_path], tmp_path / "out", scheduler=cluster.scheduler_address)
    assert outcome.status == "failed" and "no workers left" in outcome.error
    assert "lost its last worker" in caplog.text
