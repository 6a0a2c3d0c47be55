"""Reading back what W&B and TensorBoard stored."""

import json
import struct

from tensorboardX.proto.event_pb2 import Event
from wandb.proto.wandb_internal_pb2 import Record


def records(path):
    """The messages of a .wandb file: a LevelDB log after a header of 7 bytes."""
    data, at, pending = path.read_bytes(), 7, b""
    while at + 7 <= len(data):
        if (left := -at % 32768) and left < 7:
            at += left
            continue
        _, length, kind = struct.unpack_from("<IHB", data, at)
        pending, at = pending + data[at + 7 : at + 7 + length], at + 7 + length
        if kind in (1, 4):
            yield Record.FromString(pending)
            pending = b""


def logged(folder):
    """The W&B run under a folder: its record, its config, and the last value of each key."""
    (path,) = folder.glob("wandb/offline-run-*/*.wandb")
    found = list(records(path))
    run = next(record.run for record in found if record.HasField("run"))
    config = {item.key: json.loads(item.value_json) for item in run.config.update}
    items = [item for record in found for item in record.history.item]
    return run, config, {item.key or item.nested_key[0]: item.value_json for item in items}


def summaries(folder):
    """The values in TensorBoard's event files, whose records have a length and two checksums."""
    for path in folder.rglob("events.out.*"):
        data, at = path.read_bytes(), 0
        while at < len(data):
            (length,) = struct.unpack_from("<Q", data, at)
            yield from Event.FromString(data[at + 12 : at + 12 + length]).summary.value
            at += length + 16
