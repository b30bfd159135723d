#!/bin/sh
try=$(sed -n 's/^NumShadowStarts = //p' "$_CONDOR_JOB_AD")
echo "try $try"
[ "$try" -ge 3 ]
