#!/bin/bash
wc -l < laps > count
