"""Sends one page view with confluent-kafka: python3 producer.py 127.0.0.1:9092"""

import json
import sys
import time

from confluent_kafka import KafkaError, Message, Producer


def delivered(error: KafkaError | None, _: Message) -> None:
    if error:
        sys.exit(str(error))


# With idempotence, a retry makes no second record.
producer = Producer({"bootstrap.servers": sys.argv[1], "enable.idempotence": True})
event = {"type": "page_view", "ts": time.time(), "user": 1001, "page": "/from-python"}
producer.produce("events", key="1001", value=json.dumps(event), on_delivery=delivered)
if producer.flush(60):
    sys.exit("Kafka did not answer")
