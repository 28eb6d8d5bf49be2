#!/bin/sh
# Sends one page view, with its key before the bar: sh kcat.sh 127.0.0.1:9092
echo '1001|{"type":"page_view","user":1001,"page":"/from-kcat"}' |
	kcat -P -b "$1" -t events -K '|' -X enable.idempotence=true
