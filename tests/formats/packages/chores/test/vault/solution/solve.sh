#!/bin/bash
mkdir /tmp/out; echo "echo $(whoami)" > /tmp/out/name.sh
