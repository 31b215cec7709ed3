auto  = "first"
given = "auto"
