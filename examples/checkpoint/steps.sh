#!/bin/sh
step=$(($(cat step 2> /dev/null || echo 0) + 1))
echo "step $step"
echo "$step" > step
[ "$step" -ge 3 ] || exit 85
