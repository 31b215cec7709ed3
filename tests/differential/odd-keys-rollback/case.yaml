# A rollback has to write these keys into the blocks that move and forget.
engines: [terraform, opentofu]
quick: true
totals: {move: 3, import: 1}
forget: ['terraform_data.item["$${found}"]']
