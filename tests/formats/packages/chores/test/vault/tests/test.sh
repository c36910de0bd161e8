#!/bin/bash
[ "$(bash /tmp/out/name.sh)" = nobody ] && named=1 || named=0
[ "$(ls /tmp/out)" = name.sh ] && tidy=1 || tidy=0
echo "{\"named\": $named, \"tidy\": $tidy}" > /logs/verifier/reward.json
