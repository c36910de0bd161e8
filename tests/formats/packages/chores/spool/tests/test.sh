#!/bin/bash
rm -f /spool/out; touch /spool/in
for _ in $(seq 20); do [ -e /spool/out ] || sleep 0.1; done
[ -e /spool/out ] && reward=1 || reward=0
echo $reward > /logs/verifier/reward.txt
sleep 0.1
