#!/bin/bash
cp rules baton
