#!/bin/bash
source /tests/judge.sh
echo "{\"reward\": $(judge count "$LAPS"), \"laps\": $LAPS}" > /logs/verifier/reward.json
