#!/bin/bash
while sleep 0.05; do mv /spool/in /spool/out; done &> /dev/null &
