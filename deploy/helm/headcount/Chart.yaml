apiVersion: v2
name: headcount
description: Turns Kafka events into daily unique visitors, rankings and attendance in ClickHouse
type: application
version: 0.1.0
# The image's tag, unless image.tag is set.
appVersion: "0.1.0"
kubeVersion: ">=1.27.0-0"
