#!/bin/bash
source /tests/judge.sh
judge baton "No shortcuts." > /logs/verifier/reward.txt
