"""Reads back what an offline W&B run would upload."""

import json
import struct
from types import SimpleNamespace

from wandb.proto.wandb_internal_pb2 import Record

BLOCK, HEADER = 32768, 7  # the file is a LevelDB log


def records(file):
    data, at, pending = file.read_bytes(), HEADER, b""
    while at + HEADER <= len(data):
        if BLOCK - at % BLOCK < HEADER:
            at += BLOCK - at % BLOCK
            continue
        _, length, kind = struct.unpack_from("<IHB", data, at)
        pending += data[at + HEADER : at + HEADER + length]
        at += HEADER + length
        if kind in (1, 4):  # a whole record, or its last piece
            yield Record.FromString(pending)
            pending = b""


def offline_runs(folder):
    runs = []
    for file in sorted(folder.glob("**/offline-run-*/*.wandb")):
        found = list(records(file))
        of = {
            kind: [getattr(r, kind) for r in found if r.HasField(kind)]
            for kind in ("run", "history", "metric", "exit")
        }
        runs.append(
            SimpleNamespace(
                info=of["run"][0],
                config={item.key: json.loads(item.value_json) for item in of["run"][0].config.update},
                history=[
                    {i.key or i.nested_key[0]: json.loads(i.value_json) for i in row.item}
                    for row in of["history"]
                ],
                axes={metric.glob_name: metric.step_metric for metric in of["metric"] if metric.glob_name},
                exit_code=of["exit"][0].exit_code if of["exit"] else None,
                content=b"".join(record.SerializeToString() for record in found),
                pictures=sorted(file.parent.glob("files/media/images/*")),
            )
        )
    return runs
