#!/bin/bash
echo "$FRUIT-$BATCH" > /etc/label
