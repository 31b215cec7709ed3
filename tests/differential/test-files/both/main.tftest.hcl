run "plan" { command = plan }
