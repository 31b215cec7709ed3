#!/bin/sh
number=$(ctx -j operation retry_number)
ctx instance runtime_properties "try_$number" seen
case $number in
    0) exit 3 ;;
    1) ctx retry-operation "not yet" @0 ;;
esac
