#!/bin/sh
set -e
keep() { ctx instance runtime_properties "$@"; }
keep inputs "$TEXT|$NUMBER|$FLAG|$NOTHING|$LIST|$MAP|$UPSTREAM"
keep arguments "$#:$1:$2"
keep typed '@{"list": [1, {"deep": true}], "none": null, "zero": 0}'
keep made.on.the.way text
keep plain "$(keep typed.list)|$(keep 'typed.list[1].deep')|$(keep typed.none)|$(keep typed.zero)"
keep json "$(ctx -j instance runtime-properties typed.list)|$(ctx -j node properties port)"
keep missing "$(keep nope 2>/dev/null || echo "exit $?")"
keep context "$(ctx node id)|$(ctx node type)|$(ctx deployment id)|$(ctx workflow_id)"
keep file "$(cat "$(ctx download-resource scripts/page.txt)")"
keep rendered "$(cat "$(ctx download-resource-and-render scripts/page.txt '@{"template_variables": {"who": "you"}}')")"
