#!/bin/sh
mkdir counts
for text in texts/*; do
    wc -w < "$text" > "counts/${text#texts/}"
done
