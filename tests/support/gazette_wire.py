"""Gazette's messages that carry content or make shards, declared apart from Almanac's, which do neither."""

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

SUSPEND_RESUME, SUSPEND_NOW = 0, 3


def _message(name, **fields):
    """A field is its number and its type; a type in a list is repeated."""
    file = descriptor_pb2.FileDescriptorProto(name=f"fake/{name}.proto", package="fake", syntax="proto3")
    message = file.message_type.add(name=name)
    for field, (number, kind) in fields.items():
        label, kind = ("REPEATED", kind[0]) if isinstance(kind, list) else ("OPTIONAL", kind)
        declared = message.field.add(name=field, number=number, label=f"LABEL_{label}")
        if isinstance(kind, str):
            declared.type = getattr(declared, f"TYPE_{kind.upper()}")
        else:
            declared.type_name = f".{kind.DESCRIPTOR.full_name}"
            file.dependency.append(kind.DESCRIPTOR.file.name)
    added = descriptor_pool.Default().AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(added.message_types_by_name[name])


Append = _message(
    "Append", journal=(2, "string"), content=(4, "bytes"), offset=(5, "int64"), suspend=(9, "int32")
)
Appended = _message("Appended", status=(1, "int32"), header=(2, "bytes"))
Read = _message("Read", journal=(2, "string"), offset=(3, "int64"))
Content = _message("Content", status=(1, "int32"), write_head=(4, "int64"), content=(7, "bytes"))

_Source = _message("Source", journal=(1, "string"))
_Seconds = _message("Seconds", seconds=(1, "int64"))
Shard = _message(
    "Shard",
    id=(1, "string"),
    sources=(2, [_Source]),
    recovery_log_prefix=(3, "string"),
    hint_prefix=(4, "string"),
    max_txn_duration=(6, _Seconds),
    disable=(8, "bool"),
)
_ShardChange = _message("ShardChange", expect=(1, "int64"), upsert=(2, Shard), delete=(3, "string"))
ApplyShards = _message("ApplyShards", changes=(1, [_ShardChange]))
