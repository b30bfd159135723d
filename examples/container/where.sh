#!/bin/sh
echo "in ${APPTAINER_NAME:-no container}"
