# A variable chooses the tag of a child module, which `init` has to fetch again.
engines: [opentofu]
before:
  install: |
    git init -q child && cd child
    for tag in one two; do
      echo "resource \"terraform_data\" \"item\" { input = \"$tag\" }" > main.tf
      git add . && git -c user.name=tester -c user.email=tester@example.com commit -qm $tag && git tag $tag
    done
variables: {tag: one}
second_variables: {tag: two}
totals: {change: 1}
