"""Turns events into record values, in the folder of the schemas. Standard input and output are JSON arrays of base64."""

import base64
import datetime
import importlib
import json
import pathlib
import subprocess
import sys

from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.serialization import MessageField, SerializationContext

EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)
NAMED = {"site", "page", "item", "count", "target", "id", "text"}
IDS = {"site", "page", "item", "target", "id"}

# By default a serializer first asks for the topic's subject, through an API that only Confluent's server has.
CONF = {"subject.name.strategy.type": "TOPIC"}


def reshape(event: dict, version: int) -> dict:
    """Gives an event the shape that the schemas share."""
    record = {"labels": {}}
    for name, value in event.items():
        if value is None:
            continue
        if name == "type":
            record[name] = value.upper()
        elif name == "ts":
            record[name] = EPOCH + datetime.timedelta(milliseconds=value)
        elif name == "user":
            record["who"] = {"id": value} if is_long(value) else {"name": str(value)}
        elif name in NAMED:
            record[name] = value
        else:
            record["labels"][name] = str(value)
    if version == 2:
        record.update(tags=["new", "beta"], weight=0.5)
    return record


def is_long(value) -> bool:
    return isinstance(value, int) and -(2**63) <= value < 2**63


def with_text_ids(record: dict) -> dict:
    return {name: str(value) if name in IDS else value for name, value in record.items()}


def with_reference(client, file: str, kind: str, reference: str) -> Schema:
    """Registers the schema of the user under a subject of its own, and returns the event's."""
    event = pathlib.Path(file)
    who = event.with_stem("who")
    registered = Schema(who.read_text(), kind)
    client.register_schema(who.name, registered)
    version = client.lookup_schema(who.name, registered).version
    return Schema(event.read_text(), kind, [SchemaReference(reference, who.name, version)])


def avro(client, version: int):
    from confluent_kafka.schema_registry.avro import AvroSerializer

    def convert(record):
        longs = {name: record[name] for name in ("item", "target", "id") if is_long(record.get(name))}
        return with_text_ids(record) | longs

    schema = with_reference(client, f"event{version}.avsc", "AVRO", "shop.people.Who")
    return AvroSerializer(client, schema, conf=CONF), convert


def json_schema(client, version: int):
    from confluent_kafka.schema_registry.json_schema import JSONSerializer

    def convert(record):
        millis = (record["ts"] - EPOCH) // datetime.timedelta(milliseconds=1)
        return record | {"ts": millis if version == 1 else record["ts"].isoformat()}

    schema = with_reference(client, f"event{version}.json", "JSON", "who.json")
    return JSONSerializer(schema, client, conf=CONF), convert


def protobuf(client, version: int):
    from confluent_kafka.schema_registry.protobuf import ProtobufSerializer

    protoc = [sys.executable, "-m", "grpc_tools.protoc", "--proto_path=.", "--python_out=."]
    subprocess.run([*protoc, "who.proto", f"event{version}.proto"], check=True)
    sys.path.insert(0, str(pathlib.Path.cwd()))
    message = importlib.import_module(f"event{version}_pb2").Event
    return ProtobufSerializer(message, client, CONF), lambda record: message(**with_text_ids(record))


def main(url: str, topic: str, encoding: str, version: int) -> None:
    client = SchemaRegistryClient({"url": url})
    serializer, convert = {"avro": avro, "json": json_schema, "protobuf": protobuf}[encoding](client, version)
    context = SerializationContext(topic, MessageField.VALUE)
    values = []
    for encoded in json.load(sys.stdin) or []:
        event = json.loads(base64.b64decode(encoded))
        value = serializer(convert(reshape(event, version)), context)
        values.append(base64.b64encode(value).decode())
    json.dump(values, sys.stdout)


main(*sys.argv[1:4], int(sys.argv[4]))
